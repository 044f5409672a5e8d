import Papa from "papaparse";
import { checkSize, type Grid, quote, type Row, unreadable } from "./grid.ts";
import { type Cell, isLabel, readNumber } from "./numbers.ts";

/** The comma comes last, so that it loses a tie: it also stands inside numbers and sentences. */
const SEPARATORS = ["\t", ";", "|", ","];
const SAMPLE_ROWS = 100;
const YEAR = /^(19|20)\d\d$/;

export function readCsv(source: string): Grid {
  const text = source.replace(/\r\n?/g, "\n");
  const separator = findSeparator(text);
  const { rows, badQuoteRow } = split(text, separator);
  if (badQuoteRow) {
    throw unreadable(`Row ${badQuoteRow} has a quote that is not closed.`, "Close it, or write it twice.");
  }
  const head = findHeader(rows);
  if (!head) throw unreadable("It is empty.", "Export it again.");
  const number = firstNumber(head);
  if (number) {
    throw unreadable(
      `Row ${head.number} should name the columns, but holds ${quote(number)}.`,
      "Add a header.",
    );
  }
  checkSize(head.cells.length, rows.length - 1);

  const notes = head === rows[0] ? [] : [`Skipped the text above the header in row ${head.number}.`];
  const body = rows.filter((row) => row.number > head.number && `${row.cells}` !== `${head.cells}`);
  const long = body.find(({ cells }) => cells.slice(head.cells.length).some(Boolean));
  if (long) {
    throw unreadable(
      `Row ${long.number} has ${long.cells.length} fields, but the header has ${head.cells.length}.`,
      `Put quotes around values that contain ${quote(separator)}.`,
    );
  }
  const isFootnote = ({ cells }: Row) => head.cells.length > 1 && cells.length === 1 && cells.every(isLabel);
  return {
    header: head.cells.map(String),
    rows: body.filter((row) => !isFootnote(row)),
    notes,
    // With commas between the fields, a bare 1.234 is the standard spelling of a fraction.
    decimal: separator === "," && !/"[^",\n]*\d,\d/.test(text) ? "." : undefined,
  };
}

function split(text: string, delimiter: string, preview = 0) {
  // The parser sees a quoted field only where the quote comes right after the separator.
  const tight = text.replace(new RegExp(`([${delimiter}]) +"(?!")`, "g"), '$1"');
  const { data, errors } = Papa.parse<string[]>(tight, { delimiter, newline: "\n", preview });
  const rows = data
    .map((cells, index): Row => ({ number: index + 1, cells: cells.map((cell) => cell.trim()) }))
    .filter((row) => filled(row) > 0);
  return { rows, badQuoteRow: errors[0] && (errors[0].row ?? 0) + 1 };
}

function filled(row: Row): number {
  return row.cells.filter(Boolean).length;
}

/** The separator that gives most rows as many fields as a header has. One column needs none. */
function findSeparator(text: string): string {
  const scores = SEPARATORS.map((separator) => {
    const { rows } = split(text, separator, SAMPLE_ROWS);
    const head = findHeader(rows);
    if (!head || head.cells.length < 2 || !head.cells.some(isLabel)) return 0;
    return rows.filter(({ cells }) => cells.length === head.cells.length).length;
  });
  return SEPARATORS[scores.indexOf(Math.max(...scores))] ?? ",";
}

/** A header may hold years, but no other number. */
function firstNumber({ cells }: Row): Cell | undefined {
  return cells.find((cell) => readNumber(cell) && !YEAR.test(String(cell)));
}

/** The fullest row of words above the data. Titles and export details are sparser. */
function findHeader(rows: Row[]): Row | undefined {
  const sample = rows.slice(0, SAMPLE_ROWS);
  const counts = sample.map(filled).sort((a, b) => a - b);
  const [usual = 0, full = 0] = [0.5, 0.75].map((share) => counts[Math.floor(counts.length * share)]);
  const data = sample.find((row) => filled(row) >= full && firstNumber(row));
  // A header may leave its first cell blank, above the rows' names.
  const names = (row: Row) => filled(row) + (row.cells[0] === "" ? 1 : 0);
  const [fullest] = sample
    .filter((row) => row.number < (data?.number ?? Infinity) && !firstNumber(row))
    .sort((a, b) => names(b) - names(a));
  // One that is too short is kept, for the rows that are too long to be named. One with gaps is a title.
  return fullest && (names(fullest) >= usual || fullest.cells.length < usual) ? fullest : data;
}
