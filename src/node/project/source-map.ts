// Reads the source map that esbuild writes beside a bundle. It has megabytes of sources and half a million
// segments, so what is not needed is never parsed or kept.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

export interface SourceMap {
  /** Absolute paths. */
  sources: string[];
  sourcesContent?: (string | null)[];
  names: string[];
  mappings: string;
}

/** `renamed` replaces the paths that are its keys. */
export function readSourceMap(
  path: string,
  renamed: Record<string, string>,
  withContent: boolean,
): SourceMap {
  const bytes = readFileSync(path);
  const json = withContent ? String(bytes) : withoutContent(bytes);
  const { sources, sourcesContent, names, mappings }: SourceMap = JSON.parse(json);
  const paths = sources.map((source) => resolve(path, "..", source));
  return { sources: paths.map((each) => renamed[each] ?? each), sourcesContent, names, mappings };
}

/** esbuild starts a line for each field, and JSON has no line break inside a string. */
function withoutContent(json: Buffer): string {
  const [start, end] = [json.indexOf('\n  "sourcesContent":'), json.lastIndexOf('\n  "mappings":')];
  return start > 0 && end > start
    ? json.toString("utf8", 0, start) + json.toString("utf8", end)
    : String(json);
}

export function sourceMapComment({ sources, ...rest }: SourceMap): string {
  const map = { version: 3, sources: sources.map((path) => pathToFileURL(path).href), ...rest };
  return `//# sourceMappingURL=data:application/json;base64,${Buffer.from(JSON.stringify(map)).toString("base64")}\n`;
}

const DIGITS = new Int8Array(128).fill(-1);
for (const [value, digit] of [
  ..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
].entries())
  DIGITS[digit.charCodeAt(0)] = value;

/** Calls `visit` for each segment that has a source, in the bundle's order. All four numbers count from 0. */
export function forEachSegment(
  mappings: string,
  visit: (line: number, column: number, source: number, sourceLine: number) => void,
): void {
  // A segment is one, four or five base64 VLQs, each the difference from the same field of the one before (ECMA-426).
  const fields = new Int32Array(5);
  let [line, field, value, shift] = [0, 0, 0, 0];
  for (let at = 0; at <= mappings.length; at++) {
    const digit = at < mappings.length ? (DIGITS[mappings.charCodeAt(at)] as number) : -1;
    if (digit >= 0) {
      value |= (digit & 31) << shift;
      shift += 5;
      if (digit & 32) continue;
      (fields[field++] as number) += value & 1 ? -(value >>> 1) : value >>> 1;
      value = shift = 0;
      continue;
    }
    if (field > 1) visit(line, fields[0] as number, fields[1] as number, fields[2] as number);
    field = 0;
    if (mappings[at] !== ";") continue;
    line++;
    fields[0] = 0;
  }
}
