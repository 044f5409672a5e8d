// Messages as the AI SDK's providers take them. They hold only JSON, so they are stored as they are.

import { Buffer } from "node:buffer";
import type {
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  LanguageModelV4TextPart,
} from "@ai-sdk/provider";
import mime from "mime";
import { ByteLimit } from "../../base/core/byte-limit.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { MINUTE } from "../../base/core/time.ts";
import { guardedFetch } from "../../base/net/guard.ts";
import { mediaTypeOf, type Sendable, toParts } from "../../base/protocol/content.ts";
import type { Part } from "../../base/protocol/types.ts";
import { kernelOf } from "../../kernel/run/internal.ts";
import type { TaskContext } from "../../kernel/run/types.ts";

export type Message = Exclude<LanguageModelV4Message, { role: "system" }>;
export type FilePart = LanguageModelV4FilePart;
export type UserPart = LanguageModelV4TextPart | FilePart;

export const BYTES_PER_TOKEN = 4;
export const FILE_TOKENS = 1500;
/** For all of one request's files together. */
const MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024;
/** A download does not say beforehand how large it is, so an isolate makes three at a time. */
const DOWNLOADS = new ByteLimit();
const DOWNLOAD_BYTES_ASSUMED = 6 * 1024 * 1024;
/** The file's name says more than these. Windows calls a CSV file an Excel one. */
const VAGUE_TYPE = /^application\/(octet-stream|vnd\.ms-excel)/;
const TEXT_TYPE = /^text\/|^application\/(.+\+)?(json|xml|yaml|x-yaml|x-ndjson|javascript|sql|toml)$/;

export function textPart(text: string): LanguageModelV4TextPart {
  return { type: "text", text };
}

export function userMessage(...content: (string | UserPart)[]): Message {
  return { role: "user", content: content.map((part) => (typeof part === "string" ? textPart(part) : part)) };
}

/** A request as a model sees it. Files given by URL are fetched once, so later turns see the same file. */
export async function requestParts(task: TaskContext, request: Sendable): Promise<UserPart[]> {
  const parts: Part[] = [];
  let room = MAX_DOWNLOAD_BYTES;
  for (const part of toParts(request)) {
    const whole = part.url === undefined ? part : await download(task, part, part.url, room);
    if (whole !== part) room -= Buffer.byteLength(whole.raw ?? "", "base64");
    parts.push(whole);
  }
  // Providers refuse an empty message, and an empty part.
  const filled = parts.map(toUserPart).filter((part) => part.type === "file" || part.text.trim());
  return filled.length > 0 ? filled : [textPart("(The message is empty.)")];
}

function download(task: TaskContext, part: Part, url: string, maxBytes: number): Promise<Part> {
  return kernelOf(task).step(
    "fetch file",
    ({ signal }) =>
      DOWNLOADS.during(DOWNLOAD_BYTES_ASSUMED, 4 * MINUTE, async () => {
        const response = await guardedFetch(task.env, url, { signal }, { maxBytes });
        if (!response.ok) {
          const { status } = response;
          const retryable = status === 429 || status >= 500;
          throw new FlotillaError(
            "fetch_failed",
            `${url} answered with status ${status}.`,
            "Check the URL.",
            {
              retryable,
            },
          );
        }
        return {
          raw: Buffer.from(await response.arrayBuffer()).toString("base64"),
          filename: part.filename,
          mediaType: part.mediaType ?? response.headers.get("content-type") ?? undefined,
        };
      }),
    { input: url },
  );
}

/** Text files become text, which every model takes. */
export function toUserPart(part: Part): UserPart {
  const { text, data: value, raw } = part;
  if (text !== undefined) return textPart(text);
  if (value !== undefined) return textPart(JSON.stringify(value));
  const given = mediaTypeOf(part).toLowerCase();
  const mediaType =
    (VAGUE_TYPE.test(given) && mime.getType(part.filename ?? "")) || given.replace(/\s*;.*/, "");
  const label = fileLabel({ filename: part.filename, mediaType });
  if (raw === undefined) return textPart(`[${label} at ${part.url}]`);
  if (TEXT_TYPE.test(mediaType)) {
    const bytes = Buffer.from(raw, "base64");
    return textPart(`[${label}]\n${new TextDecoder(/charset="?([\w-]+)/.exec(given)?.[1]).decode(bytes)}`);
  }
  // A2A also allows the URL-safe alphabet and leaving out the padding, and providers do not.
  const isStandard = raw.length % 4 === 0 && !/[-_]/.test(raw);
  const data = {
    type: "data",
    data: isStandard ? raw : Buffer.from(raw, "base64").toString("base64"),
  } as const;
  return { type: "file", data, mediaType, filename: part.filename };
}

export function fileLabel({ filename, mediaType }: Pick<FilePart, "filename" | "mediaType">): string {
  return `File ${filename ? `${JSON.stringify(filename)} ` : ""}(${mediaType})`;
}

export function filesIn(message: Message): FilePart[] {
  return message.role === "user" ? message.content.filter((part) => part.type === "file") : [];
}

export function mapFiles(messages: Message[], change: (file: FilePart) => UserPart): Message[] {
  return messages.map((message) =>
    message.role === "user" && filesIn(message).length > 0
      ? { ...message, content: message.content.map((part) => (part.type === "file" ? change(part) : part)) }
      : message,
  );
}

/** A large file counts for more than it costs, so that a history of them fits in memory. */
function weightOf({ data }: FilePart): number {
  return Math.max(FILE_TOKENS, data.type === "data" ? data.data.length / 400 : 0);
}

/** Each turn counts the whole history, and a message never changes. */
const measured = new WeakMap<Message, number>();

/** Of its JSON, without its files. */
function bytesOf(message: Message): number {
  const bytes =
    measured.get(message) ?? Buffer.byteLength(JSON.stringify(mapFiles([message], () => textPart(""))[0]));
  measured.set(message, bytes);
  return bytes;
}

/** A rough count. */
export function estimateTokens(messages: Message[], tokensOf = weightOf): number {
  let files = 0;
  // As a JSON list, with its brackets and commas.
  let bytes = Math.max(2, messages.length + 1);
  for (const message of messages) {
    bytes += bytesOf(message);
    for (const file of filesIn(message)) files += tokensOf(file);
  }
  return Math.ceil(files + bytes / BYTES_PER_TOKEN);
}

/** Messages as plain text, for a model that is to read about a conversation and not take part in it. */
export function render(messages: Message[]): string {
  const lines = messages.flatMap(({ role, content }) =>
    content.flatMap((part) => {
      if (part.type === "text") return `${role}: ${part.text}`;
      if (part.type === "file") return `${role}: [${fileLabel(part)}]`;
      if (part.type === "tool-call") return `call ${part.toolName}: ${JSON.stringify(part.input)}`;
      if (part.type !== "tool-result") return [];
      const { output } = part;
      return `result of ${part.toolName}: ${output.type === "text" ? output.value : JSON.stringify(output)}`;
    }),
  );
  return lines.join("\n\n");
}
