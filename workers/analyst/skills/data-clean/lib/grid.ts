import { FlotillaError } from "flotilla";
import type { Cell, DecimalMark } from "./numbers.ts";

export interface Row {
  /** Counted from 1, as a spreadsheet does. */
  number: number;
  cells: Cell[];
}

/** A file's cells, before anything is known about its columns. */
export interface Grid {
  header: string[];
  rows: Row[];
  /** What was left out, and why. */
  notes: string[];
  /** The decimal mark that the format itself implies. */
  decimal?: DecimalMark;
}

const MAX_COLUMNS = 200;
const MAX_CELLS = 500_000;

export function unreadable(problem: string, next: string): FlotillaError {
  return new FlotillaError("unreadable_table", problem, next);
}

export function checkSize(columns: number, rows: number): void {
  if (columns <= MAX_COLUMNS && columns * rows <= MAX_CELLS) return;
  const limit = columns > MAX_COLUMNS ? `${MAX_COLUMNS} columns` : `${MAX_CELLS} cells`;
  throw unreadable(`It is over the limit of ${limit}.`, "Keep the part that the brief is about.");
}

export function quote(cell: Cell | undefined): string {
  const text = String(cell ?? "");
  return `"${text.length > 40 ? `${text.slice(0, 40)}…` : text}"`;
}
