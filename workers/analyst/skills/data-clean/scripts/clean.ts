import { type Table, toTable } from "../lib/columns.ts";
import { readCsv } from "../lib/csv.ts";
import { listRows, type Reader } from "../lib/grid.ts";
import { readJson } from "../lib/json.ts";

type Input = { text: string; format: "csv" | "json" | "jsonl"; answers?: string[] };
export type Cleaned = (Table & { notes: string[] }) | { question: string; options: string[] };

/** Stops at the first question that `answers` does not reach, and gives that instead of the table. */
export default function clean({ text, format, answers = [] }: Input): Cleaned {
  const notes: string[] = [];
  let open: Cleaned | undefined;
  const reader: Reader = {
    note: (text, rows) => rows?.length === 0 || notes.push(rows ? `${text}: ${listRows(rows)}.` : `${text}.`),
    ask(question, options) {
      const answer = answers.shift();
      if (answer !== undefined) return answer;
      open = { question, options };
      throw new Error(question);
    },
  };
  try {
    const grid = format === "csv" ? readCsv(text) : readJson(text, { lines: format === "jsonl" }, reader);
    return { ...toTable(grid, reader), notes };
  } catch (error) {
    if (open) return open;
    throw error;
  }
}
