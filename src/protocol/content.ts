import { Buffer } from "node:buffer";
import type { Part } from "./types.ts";

export interface FileContent {
  name?: string;
  mediaType: string;
  /** Either the file itself or where it is. */
  bytes?: Uint8Array;
  url?: string;
}

/** The parts of a message or an answer, read by kind. */
export class Content<Data = unknown> {
  readonly parts: Part[];

  constructor(parts: Part[]) {
    this.parts = parts;
  }

  /** Every text part, joined by line breaks. */
  get text(): string {
    return this.parts.flatMap((part) => part.text ?? []).join("\n");
  }

  /** The first data part's value. */
  get data(): Data {
    return this.parts.find((part) => part.data !== undefined)?.data as Data;
  }

  get files(): FileContent[] {
    return this.parts
      .filter((part) => part.raw !== undefined || part.url !== undefined)
      .map((part) => ({
        name: part.filename,
        mediaType: mediaTypeOf(part),
        bytes: part.raw === undefined ? undefined : Buffer.from(part.raw, "base64"),
        url: part.url,
      }));
  }

  /** Lets one agent's answer stand inside the data that is sent to the next. */
  toJSON(): unknown {
    return this.data ?? this.text;
  }
}

/** Text becomes a text part, `Content` keeps its parts, and any other JSON value becomes a data part. */
export type Sendable = string | number | boolean | object;

export function toParts(value: Sendable): Part[] {
  if (typeof value === "string") return [{ text: value }];
  if (value instanceof Content) return value.parts;
  return [{ data: JSON.parse(JSON.stringify(value)) }];
}

/** Several things in one message or artifact. */
export function parts(...values: Sendable[]): Content {
  return new Content(values.flatMap(toParts));
}

/** A file to send. Text given as `bytes` is encoded as UTF-8. */
export function file(source: Omit<FileContent, "bytes"> & { bytes?: Uint8Array | string }): Content {
  const { name: filename, mediaType, bytes = "", url } = source;
  const content = url === undefined ? { raw: Buffer.from(bytes).toString("base64") } : { url };
  return new Content([{ ...content, filename, mediaType }]);
}

export function mediaTypeOf(part: Part): string {
  if (part.mediaType) return part.mediaType;
  if (part.text !== undefined) return "text/plain";
  return part.data !== undefined ? "application/json" : "application/octet-stream";
}
