import { FlotillaError } from "flotilla";
import type { Cell, DecimalMark } from "./numbers.ts";

/** Its number is counted from 1, as a spreadsheet does. */
export type Row = { number: number; cells: Cell[] };

/** A file's cells, with the columns' names and the decimal mark where the format itself tells them. */
export type Grid = { rows: Row[]; header?: string[]; decimal?: DecimalMark };

/** How every stage deals with doubt: it asks where the file can be read in two ways, and notes what it left out. */
export interface Reader {
  ask(text: string, options: string[]): string;
  /** A note about rows is made only if there are any. */
  note(text: string, rows?: Row[]): void;
}

export function unreadable(problem: string, next: string): FlotillaError {
  return new FlotillaError("unreadable_table", problem, next);
}

export function checkSize(columns: number, rows: number): void {
  if (columns <= 200 && columns * rows <= 500_000) return;
  const limit = columns > 200 ? "200 columns" : "500,000 cells";
  throw unreadable(`It is over the limit of ${limit}.`, "Keep the part that the brief is about.");
}

export function quote(cell: Cell = ""): string {
  return `"${String(cell).replace(/(?<=^.{40}).+/su, "…")}"`;
}

export function listRows(rows: Row[]): string {
  const first = rows.slice(0, 5).map((row) => `row ${row.number} (${quote(row.cells.join(" ").trim())})`);
  return first.join(", ") + (rows.length > 5 ? ` and ${rows.length - 5} more` : "");
}
