import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join, parse } from "node:path";
import mime from "mime";
import { FlotillaError } from "../../../base/core/errors.ts";
import { LIMITS, limitExceeded } from "../../../base/core/limits.ts";
import { file, mediaTypeOf } from "../../../base/protocol/content.ts";
import type { Part } from "../../../base/protocol/types.ts";

/** A file on this machine goes whole, and a web address as a reference. */
export function filePart(path: string): Part[] {
  const url = /^https?:\/\//i.test(path) ? path : undefined;
  const name = basename(url ? new URL(url).pathname : path) || undefined;
  const mediaType = mime.getType(name ?? "") ?? "application/octet-stream";
  if (url) return file({ name, mediaType, url }).parts;
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found || found.isDirectory()) {
    throw new FlotillaError("not_found", `There is no file at ${path}.`, "Check what follows --file.");
  }
  // Base64 takes four bytes for three.
  const most = (LIMITS.bodyBytes / 4) * 3;
  if (found.size > most) throw limitExceeded(path, `${most} bytes`, "Give --file its URL instead.");
  return file({ name, mediaType, bytes: readFileSync(path) }).parts;
}

export function isFile(part: Part): boolean {
  return part.raw !== undefined || (part.text !== undefined && Boolean(part.filename));
}

/** The agent chooses the name, so it can reach no other folder, make no hidden file and replace nothing. */
export function saveFile(folder: string, part: Part): string {
  const chosen = (part.filename ?? "").split(/[/\\]/).at(-1) ?? "";
  const safe = chosen.replace(/[^\p{L}\p{M}\p{N} ._()-]/gu, "_").replace(/^[. -]+/, "");
  const { name, ext } = parse(safe || `file.${mime.getExtension(mediaTypeOf(part)) ?? "bin"}`);
  const pathOf = (suffix: string) => join(folder, `${name.slice(0, 60)}${suffix}${ext.slice(0, 12)}`);
  let path = pathOf("");
  for (let copy = 2; existsSync(path); copy++) path = pathOf(`-${copy}`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(path, part.text ?? Buffer.from(part.raw ?? "", "base64"), { flag: "wx" });
  return path;
}
