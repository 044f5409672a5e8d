import type { Cell, DecimalMark } from "./numbers.ts";

/** Its number is counted from 1, as a spreadsheet does. */
export type Row = { number: number; cells: Cell[] };

/** A file's cells, with the columns' names and the decimal mark where the format itself tells them. */
export type Grid = { rows: Row[]; header?: string[]; decimal?: DecimalMark };

/** Ends the script early. With `options` the message is a question, and without them it is a refusal. */
export class Stop extends Error {
  readonly options?: string[];

  constructor(message: string, options?: string[]) {
    super(message);
    this.options = options;
  }
}

/** How every stage deals with doubt: it asks where the file can be read in two ways, and notes what it left out. */
export type Reader = ReturnType<typeof readerWith>;

export function readerWith(answers: string[]) {
  const notes = new Map<string, string[]>();
  return {
    ask(question: string, options: string[]): string {
      const answer = answers.shift();
      if (answer === undefined) throw new Stop(question, options);
      return answer;
    },
    /** `about` lists rows or names a column. Notes with the same text become one, and one about nothing is dropped. */
    note(text: string, about: string): void {
      if (about) notes.set(text, [...(notes.get(text) ?? []), about]);
    },
    notes: () => [...notes].map(([text, about]) => `${text}: ${about.join(", ")}.`),
  };
}

export function checkSize(columns: number, rows: number): void {
  const limit = columns > 200 ? "200 columns" : columns * rows > 500_000 && "500,000 cells";
  if (limit) throw new Stop(`It is over the limit of ${limit}. Keep the part that the brief is about.`);
}

export function quote(cell: Cell = ""): string {
  return `"${String(cell).replace(/(?<=^.{40}).+/su, "…")}"`;
}

export function listRows(rows: Row[]): string {
  const first = rows.slice(0, 5).map((row) => `row ${row.number} (${quote(row.cells.join(" ").trim())})`);
  return first.join(", ") + (rows.length > 5 ? ` and ${rows.length - 5} more` : "");
}
