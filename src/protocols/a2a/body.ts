import { Buffer, isUtf8 } from "node:buffer";
import { ByteLimit, LARGE_BYTES, type Lease } from "../../base/core/byte-limit.ts";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { parseExact } from "../../base/core/exact-numbers.ts";
import { LIMITS, limitExceeded } from "../../base/core/limits.ts";
import { SECOND } from "../../base/core/time.ts";

/** Parsed, a value takes up to 60 bytes, so a body under the size limit could still fill a Worker's memory. */
const MAX_JSON_VALUES = 500_000;

const MAX_DISCARDED_BYTES = 3 * LIMITS.bodyBytes;
const DISCARD_IDLE_MS = 1000;

/** A client that is cut off while it sends sees a broken pipe, not the refusal, so it may first finish. */
async function discard(body: ReadableStream<Uint8Array>): Promise<void> {
  const reader = body.getReader();
  for (let size = 0; size <= MAX_DISCARDED_BYTES; ) {
    const idle = setTimeout(() => reader.cancel(), DISCARD_IDLE_MS);
    const { value } = await reader.read().finally(() => clearTimeout(idle));
    if (!value) return;
    size += value.byteLength;
  }
}

export async function readBytes(
  request: Request,
  maxBytes: number = LIMITS.bodyBytes,
  onLarge?: () => Promise<void>,
): Promise<Uint8Array> {
  const length = request.headers.get("content-length");
  // Only looking at `body` makes the runtime build a stream.
  const body = length && Number(length) <= maxBytes ? null : request.body;
  if (!body) return request.bytes();
  if (!length) {
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of body.values({ preventCancel: true })) {
      size += chunk.byteLength;
      if (size > maxBytes) break;
      if (size >= 8 * LARGE_BYTES) await onLarge?.();
      chunks.push(chunk);
    }
    if (size <= maxBytes) return Buffer.concat(chunks);
  }
  // The refusal is the same whether or not the rest of the body can be read.
  if (Number(length) <= MAX_DISCARDED_BYTES) await discard(body).catch(() => {});
  throw new FlotillaError(
    "body_too_large",
    `The body is over the limit of ${maxBytes} bytes.`,
    "Send less, or send a large file as a URL.",
  );
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end !== -1; end = text.indexOf('"', end + 1)) {
    let slashes = 0;
    while (text[end - slashes - 1] === "\\") slashes++;
    if (slashes % 2 === 0) return end;
  }
  return text.length;
}

/** Runs before the parser, which would build all that it is given. */
function checkShape(text: string): void {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') at = endOfString(text, at);
    else if (char === "]" || char === "}") depth--;
    else if (char === "[" || char === "{" || char === ",") {
      if (char !== "," && ++depth > LIMITS.jsonDepth) {
        throw limitExceeded("The JSON's nesting depth", LIMITS.jsonDepth, "Flatten the data.");
      }
      if (++values > MAX_JSON_VALUES) {
        throw limitExceeded("The number of JSON values", MAX_JSON_VALUES, "Send the data as a file.");
      }
    }
  }
}

/** Without a byte order mark. A `TextDecoder` takes from 2 to 20 times as long over text that is not all ASCII. */
function decodeUtf8(bytes: Uint8Array): string {
  if (!isUtf8(bytes)) throw new Error("it is not valid UTF-8");
  const start = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("utf8", start);
}

/** The body, or `undefined` if it is empty. Throws `body_too_large`, `limit_exceeded` or `invalid_json`. */
export async function readJson(request: Request, maxBytes?: number): Promise<unknown> {
  return parseJson(await readBytes(request, maxBytes));
}

function parseJson(bytes: Uint8Array): unknown {
  if (bytes.length === 0) return undefined;
  try {
    const text = decodeUtf8(bytes);
    checkShape(text);
    return parseExact(text, "The body");
  } catch (error) {
    if (error instanceof FlotillaError) throw error;
    throw new FlotillaError(
      "invalid_json",
      `The body is not JSON: ${messageOf(error)}.`,
      "Send JSON in UTF-8.",
    );
  }
}

/** Limits the large request bodies in memory, each from when it is read until it is answered. */
const BODIES = new ByteLimit();
const BODY_PATIENCE_MS = 3 * SECOND;

/** As `readJson`, once the isolate has memory for the body. If it stays short, throws `unavailable`. */
export async function withJson<T>(request: Request, use: (body: unknown) => Promise<T>): Promise<T> {
  const stated = Number(request.headers.get("content-length") ?? Number.NaN);
  if (stated < LARGE_BYTES || stated > LIMITS.bodyBytes) return use(await readJson(request));
  let lease: Lease | undefined;
  const reserve = async (bytes: number) => {
    lease ??= await BODIES.take(bytes, BODY_PATIENCE_MS);
  };
  try {
    if (stated) await reserve(stated);
    // A body of unknown length reserves the most that one can need, once it has turned out to be large.
    return await readBytes(request, LIMITS.bodyBytes, () => reserve(Infinity))
      .then(parseJson)
      .then(use);
  } catch (error) {
    if (!lease && request.body && !request.body.locked) await discard(request.body).catch(() => {});
    throw error;
  } finally {
    lease?.release();
  }
}

/** As `withJson`, and refuses a body that says it is something else. */
export function withPayload<T>(request: Request, use: (body: unknown) => Promise<T>): Promise<T> {
  const type = request.headers.get("content-type");
  if (type && !/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(type) && request.body) {
    throw new FlotillaError(
      "content_type_not_supported",
      `The request's Content-Type is ${type.slice(0, 100)}.`,
      "Send application/json or application/a2a+json.",
    );
  }
  return withJson(request, use);
}
