import { limitExceeded } from "../core/limits.ts";

interface BodyWatcher {
  /** Past this many bytes the body fails with `limit_exceeded`, which calls it `what`. */
  limit?: { bytes: number; what: string };
  /** Sees each chunk before the reader does. */
  onChunk?(chunk: Uint8Array): void;
  /** Gives the error that the reader gets in place of this one. */
  onError?(error: unknown): unknown;
  /** Called however the body ends. */
  onEnd?(): void;
}

/** The same response, with a body that is watched as it is read. */
export function watchBody(response: Response, { limit, onChunk, onError, onEnd }: BodyWatcher): Response {
  const reader = response.body?.getReader();
  if (!reader) {
    onEnd?.();
    return response;
  }
  let bytes = 0;
  const cancel = () => {
    onEnd?.();
    return reader.cancel().catch(() => {});
  };
  const body = new ReadableStream<Uint8Array>({
    cancel,
    async pull(controller) {
      try {
        const { value } = await reader.read();
        if (!value) {
          onEnd?.();
          return controller.close();
        }
        bytes += value.length;
        if (limit && bytes > limit.bytes)
          throw limitExceeded(limit.what, `${limit.bytes} bytes`, "Ask for less.");
        onChunk?.(value);
        controller.enqueue(value);
      } catch (error) {
        controller.error(onError?.(error) ?? error);
        await cancel();
      }
    },
  });
  return Object.defineProperty(new Response(body, response), "url", { value: response.url });
}
