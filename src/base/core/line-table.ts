// Makes `error.stack` name source files in place of the bundle. Cloudflare applies a source map only to uncaught
// exceptions, so the bundle carries a small map of its own, which `node/project/line-table.ts` writes.

/**
 * The code from this line and column of the bundle up to the next row is from `files[file]`. Lines and columns
 * count from 1. `sourceLine` is 0 except in the project's own files.
 */
export type LineRow = [line: number, column: number, file: number, sourceLine: number];

export interface LineTable {
  files: string[];
  /** In the bundle's order. */
  rows: LineRow[];
}

export function decodeLineTable(encoded: string): LineTable {
  return JSON.parse(Buffer.from(encoded, "base64").toString());
}

export function placeOf({ files, rows }: LineTable, line: number, column: number): string | undefined {
  const row = rows.findLast((each) => each[0] < line || (each[0] === line && each[1] <= column));
  return row && (row[3] ? `${files[row[2]]}:${row[3]}` : files[row[2]]);
}

/** Does nothing where the bundle has no table, as after a plain `wrangler deploy`. */
export function applyLineTable(): void {
  // The bundler replaces this expression with the table, as JSON in base64.
  const encoded = (globalThis as { FLOTILLA_LINE_TABLE?: string }).FLOTILLA_LINE_TABLE;
  if (!encoded) return;
  let bundle: string | undefined;
  let table: LineTable | undefined;
  // V8 calls this when a stack is first read, so an error whose stack nobody reads costs nothing more.
  Error.prepareStackTrace = (error, sites) => {
    // In here V8 formats a stack itself. Reading one at start-up would add 7 ms to every cold start.
    bundle ??= /\((.*):\d+:\d+\)/.exec(new Error().stack ?? "")?.[1];
    const frames = sites.map((site) => {
      if (site.getScriptNameOrSourceURL() !== bundle) return String(site);
      table ??= decodeLineTable(encoded);
      const [line, column] = [site.getLineNumber() ?? 0, site.getColumnNumber() ?? 0];
      const place = placeOf(table, line, column);
      return String(site).replace(`${bundle}:${line}:${column}`, (found) => place ?? found);
    });
    return [Error.prototype.toString.call(error), ...frames].join("\n    at ");
  };
}
