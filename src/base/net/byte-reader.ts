/** Each read costs more than its bytes, so a busy stream gets a larger buffer than the runtime's own. */
const FIRST_READ_BYTES = 4096;
const MOST_READ_BYTES = 128 * 1024;

/** Reads a body into one reused buffer: the bytes that `read` gives are overwritten by its next call. */
export function byteReader({ body }: Pick<Response, "body">, mostBytes = MOST_READ_BYTES) {
  const reader = (body as ReadableStream<Uint8Array>).getReader({ mode: "byob" });
  let buffer = new Uint8Array(FIRST_READ_BYTES);
  return {
    async read(): Promise<Uint8Array | undefined> {
      const { done, value } = await reader.read(buffer);
      if (done) return undefined;
      const isTooSmall = value.length === value.buffer.byteLength && value.length < mostBytes;
      buffer = isTooSmall ? new Uint8Array(mostBytes) : new Uint8Array(value.buffer);
      return value;
    },
    release: () => reader.releaseLock(),
    cancel: (reason?: unknown) => reader.cancel(reason),
  };
}
