// Reads the source map that esbuild writes beside a bundle. Its megabytes of sources are parsed only if needed.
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
