import { checkSize, type Grid, quote, unreadable } from "./grid.ts";
import type { Cell } from "./numbers.ts";

export function readJson(text: string, { lines }: { lines: boolean }): Grid {
  const records = findRecords(
    lines
      ? text
          .split(/[\r\n]+/)
          .filter(hasText)
          .map(parse)
      : parse(text),
  );
  const columns = new Map<string, number>();
  const rows = records.map((record, index) => {
    const cells: Cell[] = [];
    for (const [name, cell] of fields(record)) {
      if (!columns.has(name)) checkSize(columns.set(name, columns.size).size, records.length);
      cells[columns.get(name) ?? 0] = cell;
    }
    return { number: index + 1, cells };
  });
  return { header: [...columns.keys()], rows, notes: [] };
}

function hasText(line: string): boolean {
  return line.trim() !== "";
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw unreadable(
      `It is not JSON: ${error instanceof Error ? error.message : error}.`,
      "Correct it. If it holds one record a line, name it .jsonl.",
    );
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Takes a list of records, a list of rows under a header, a list for each column, or a wrapper of one. */
function findRecords(value: unknown): unknown[] {
  if (Array.isArray(value)) {
    const [header, ...rows] = value;
    if (!value.every(Array.isArray) || !header?.every((name: unknown) => typeof name === "string"))
      return value;
    return rows.map((row) =>
      Object.fromEntries(row.map((cell: unknown, i: number) => [header[i] ?? i, cell])),
    );
  }
  const lists = listsIn(value);
  const tables = lists.filter(([, list]) => typeof list[0] === "object" && list[0] !== null);
  if (tables.length > 1) {
    const names = tables.slice(0, 5).map(([name]) => quote(name));
    throw unreadable(`It holds several tables: ${names.join(", ")}.`, "Save each in a file of its own.");
  }
  if (tables[0]) return findRecords(tables[0][1]);
  if (lists.length === 0)
    return isObject(value) && Object.values(value).every(isObject) ? Object.values(value) : [value];
  const length = lists.reduce((longest, [, list]) => Math.max(longest, list.length), 0);
  checkSize(lists.length, length);
  return Array.from({ length }, (_, i) => Object.fromEntries(lists.map(([name, list]) => [name, list[i]])));
}

function listsIn(value: unknown): [string, unknown[]][] {
  return leaves(value).filter((leaf): leaf is [string, unknown[]] => Array.isArray(leaf[1]));
}

/** Nested fields get dotted names, down to a depth at which no table is likely. */
function leaves(value: unknown, path: string[] = []): [string, unknown][] {
  if (!isObject(value) || path.length === 4) return [[path.join(".") || "value", value]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, [...path, key]));
}

function fields(record: unknown): [string, Cell][] {
  return leaves(record).flatMap(([name, value]): [string, Cell][] => {
    if (typeof value === "object" || value === undefined) return [];
    return [[name, typeof value === "number" ? value : String(value).trim()]];
  });
}
