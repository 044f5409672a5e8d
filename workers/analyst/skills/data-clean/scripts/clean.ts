import { type Table, toTable } from "../lib/columns.ts";
import { readCsv } from "../lib/csv.ts";
import { readJson } from "../lib/json.ts";
import type { DecimalMark } from "../lib/numbers.ts";

export interface CleanInput {
  text: string;
  format: "csv" | "json" | "jsonl";
  /** For values such as 1,500, where nothing else in the file shows the decimal mark. */
  decimal?: DecimalMark;
}

export default function clean({ text, format, decimal }: CleanInput): Table {
  const grid = format === "csv" ? readCsv(text) : readJson(text, { lines: format === "jsonl" });
  return toTable(grid, decimal);
}
