import { FlotillaError } from "flotilla";
import type { Cell, DecimalMark } from "./numbers.ts";

export interface Row {
  /** Counted from 1, as a spreadsheet does. */
  number: number;
  cells: Cell[];
}

/** A file's cells, before anything is known about its columns. */
export interface Grid {
  rows: Row[];
  /** The columns' names, where the format tells them from the data. */
  header?: string[];
  /** The decimal mark that the format itself implies. */
  decimal?: DecimalMark;
}

/** How every stage deals with doubt: it asks where the file can be read in two ways, and notes what it left out. */
export interface Reader {
  ask(text: string, options: string[]): string;
  note(text: string): void;
}

export function unreadable(problem: string, next: string): FlotillaError {
  return new FlotillaError("unreadable_table", problem, next);
}

export function checkSize(columns: number, rows: number): void {
  if (columns <= 200 && rows <= 100_000 && columns * rows <= 500_000) return;
  const limit = columns > 200 ? "200 columns" : rows > 100_000 ? "100,000 rows" : "500,000 cells";
  throw unreadable(`It is over the limit of ${limit}.`, "Keep the part that the brief is about.");
}

export function quote(cell: Cell = ""): string {
  return `"${String(cell).replace(/(?<=^.{40}).+/su, "…")}"`;
}

export function listRows(rows: Row[]): string {
  const first = rows
    .slice(0, 5)
    .map(({ number, cells }) => `row ${number} (${quote(cells.join(" ").trim())})`);
  return first.join(", ") + (rows.length > 5 ? ` and ${rows.length - 5} more` : "");
}
