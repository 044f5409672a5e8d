import { type Table, toTable } from "../lib/columns.ts";
import { readCsv } from "../lib/csv.ts";
import { readerWith, Stop } from "../lib/grid.ts";
import { readJson } from "../lib/json.ts";

type Input = { text: string; format: "csv" | "json" | "jsonl"; answers?: string[] };
export type Cleaned = Table | { question: string; options: string[] } | { problem: string };

export default function clean({ text, format, answers = [] }: Input): Cleaned {
  const reader = readerWith(answers);
  try {
    return toTable(format === "csv" ? readCsv(text) : readJson(text, format, reader), reader);
  } catch (error) {
    const advice = "If it holds one record a line, name it .jsonl.";
    if (error instanceof SyntaxError) return { problem: `It is not JSON (${error.message}). ${advice}` };
    if (!(error instanceof Stop)) throw error;
    return error.options ? { question: error.message, options: error.options } : { problem: error.message };
  }
}
