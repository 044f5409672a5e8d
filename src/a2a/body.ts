import { Buffer } from "node:buffer";
import { FlotillaError, messageOf } from "../core/errors.ts";
import { LIMITS, limitExceeded } from "../core/limits.ts";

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

export async function readBytes(request: Request, maxBytes: number = LIMITS.bodyBytes): Promise<Uint8Array> {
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
      chunks.push(chunk);
    }
    if (size <= maxBytes) return Buffer.concat(chunks);
  }
  // However the rest of it fares, the answer is the same.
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

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/** The body, or `undefined` if it is empty. Throws `body_too_large`, `limit_exceeded` or `invalid_json`. */
export async function readJson(request: Request, maxBytes?: number): Promise<unknown> {
  const bytes = await readBytes(request, maxBytes);
  if (bytes.length === 0) return undefined;
  try {
    const text = utf8.decode(bytes);
    checkShape(text);
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof FlotillaError) throw error;
    throw new FlotillaError(
      "invalid_json",
      `The body is not JSON: ${messageOf(error)}.`,
      "Send JSON in UTF-8.",
    );
  }
}

/** As `readJson`, and refuses a body that says it is something else. */
export function readPayload(request: Request): Promise<unknown> {
  const type = request.headers.get("content-type");
  if (type && !/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(type) && request.body) {
    throw new FlotillaError(
      "content_type_not_supported",
      `The request's Content-Type is ${type.slice(0, 100)}.`,
      "Send application/json or application/a2a+json.",
    );
  }
  return readJson(request);
}
