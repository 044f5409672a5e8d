// Boils a bundle's source map down to the table that `base/core/line-table.ts` reads inside the Worker.

import { join, relative, sep } from "node:path";
import { decode } from "@jridgewell/sourcemap-codec";
import type { LineRow, LineTable } from "../../base/core/line-table.ts";
import { PACKAGE_ROOT } from "./files.ts";
import type { SourceMap } from "./source-map.ts";

/**
 * For Wrangler's `define`. A table is a string on one line, so a bundle that is made again with its own table
 * keeps the lines that the table describes.
 */
export function defineLineTable(table: string): Record<string, string> {
  return { "globalThis.FLOTILLA_LINE_TABLE": JSON.stringify(table) };
}

const LIBRARY = ["src", "dist"].map((folder) => join(PACKAGE_ROOT, folder, sep));

/** The folder of the package that a file is in. */
const PACKAGE = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;

/** Lines for more than the project's own files would make the bundle a third larger. */
function describe(path: string): { name: string; hasLines: boolean } {
  if (LIBRARY.some((folder) => path.startsWith(folder))) return { name: path, hasLines: false };
  const folder = PACKAGE.exec(path)?.[0];
  return { name: folder ?? path, hasLines: !folder };
}

/** Files are named from `root`: the project's own with their lines, Flotilla's without, and others by their package. */
export function lineTableOf({ sources, mappings }: SourceMap, root: string): string {
  const described = sources.map(describe);
  const names = [...new Set(described.map(({ name }) => name))];
  const origins = described.map(({ name, hasLines }) => ({ file: names.indexOf(name), hasLines }));
  const rows: LineRow[] = [];
  for (const [line, segments] of decode(mappings).entries()) {
    for (const segment of segments) {
      const origin = segment.length === 1 ? undefined : origins[segment[1]];
      if (!origin) continue;
      const sourceLine = origin.hasLines ? (segment[2] ?? 0) + 1 : 0;
      const last = rows.at(-1);
      if (last?.[2] !== origin.file || last[3] !== sourceLine)
        rows.push([line + 1, segment[0] + 1, origin.file, sourceLine]);
    }
  }
  const files = names.map((path) => relative(root, path).replaceAll(sep, "/"));
  return Buffer.from(JSON.stringify({ files, rows } satisfies LineTable)).toString("base64");
}
