import { type Grid, quote, type Row, unreadable } from "./grid.ts";
import { type DecimalMark, isLabel, isMissing, provenMarks, readNumber } from "./numbers.ts";

export interface Table {
  rows: number;
  /** Every column has one value for each row, `null` where it is missing. */
  numeric: { name: string; values: (number | null)[] }[];
  text: { name: string; values: (string | null)[] }[];
  /** What was left out, and why. */
  notes: string[];
  /** A value whose decimal mark nothing in the file settles. Its column has been left out. */
  ambiguous?: string;
}

const TOTAL = /^((grand |sub-?)?totals?|sum|summe|gesamt(summe)?|totale|totaal|合计|总计|合計|итого):?$/iu;

export function toTable(grid: Grid, decimal?: DecimalMark): Table {
  const totals = grid.rows.filter(({ cells }) => TOTAL.test(String(cells.find(Boolean))));
  const leftOut = new Set(totals);
  const rows = grid.rows.filter((row) => !leftOut.has(row));
  if (rows.length === 0) throw unreadable("It has no rows of data.", "Export it again.");
  const table: Table = { rows: rows.length, numeric: [], text: [], notes: [...grid.notes] };
  if (totals.length > 0) table.notes.push(`Left out the totals in ${rowList(totals)}.`);

  const columns = grid.header.map((name, index) => readColumn(name, index, rows));
  const numeric = columns.filter((column) => column.isNumeric);
  refuseSecondHeader(rows, numeric);
  const [fileMark, otherMark] = new Set(numeric.flatMap((column) => column.marks));

  for (const { name, cells, readings, marks, strays, isNumeric } of columns) {
    if (!isNumeric) {
      const values = cells.map((cell) => (isMissing(cell) ? null : String(cell)));
      if (values.some(Boolean)) table.text.push({ name, values });
      continue;
    }
    const units = [...new Set(readings.flatMap((reading) => reading?.unit ?? []))];
    const mark = marks[0] ?? decimal ?? (otherMark ? undefined : (fileMark ?? grid.decimal));
    const doubtful = mark ? -1 : readings.findIndex((reading) => reading?.["."] !== reading?.[","]);
    const leaveOut = (why: string) => table.notes.push(`No figures for ${quote(name)}: ${why}.`);
    if (marks.length > 1) {
      const [point, comma] = [",", "."].map((unfit) => readings.findIndex((r) => r && !(unfit in r)));
      leaveOut(`it has both decimal marks, in ${quote(cells[point ?? 0])} and ${quote(cells[comma ?? 0])}`);
    } else if (units.length > 1) {
      leaveOut(`it mixes the units ${units.slice(0, 5).map(quote).join(", ")}`);
    } else if (doubtful >= 0) {
      const where = `${quote(cells[doubtful])} in row ${rows[doubtful]?.number}`;
      table.ambiguous ??= where;
      leaveOut(`${where} can be read with a decimal point or a decimal comma`);
    } else {
      const values = readings.map((reading) => reading?.[mark ?? "."] ?? null);
      table.numeric.push({ name: units[0] ? `${name} (${units[0]})` : name, values });
      if (strays.length > 0) {
        const example = quote(cells.find(isLabel));
        table.notes.push(
          `Left out of ${quote(name)}, as not a number: ${rowList(strays)}, such as ${example}.`,
        );
      }
    }
  }
  if (table.numeric.length > 0 && rows.length > 3 && table.numeric.some(({ values }) => endsInSum(values))) {
    table.notes.push(`Row ${rows.at(-1)?.number} was counted, but may be a total. If so, label it "Total".`);
  }
  return table;
}

function readColumn(heading: string, index: number, rows: Row[]) {
  const name = heading || `column ${index + 1}`;
  const cells = rows.map((row) => row.cells[index] ?? "");
  const readings = cells.map(readNumber);
  const strays = rows.filter((_, i) => !readings[i] && !isMissing(cells[i] ?? ""));
  // A spreadsheet saves a date as a count of days, and a leading zero marks a code such as a postcode.
  const isCode = /(^|[\s_])date$/i.test(name) || cells.some((cell) => /^0\d+$/.test(String(cell)));
  const numbers = readings.filter(Boolean).length;
  const isNumeric = !isCode && numbers > 0 && numbers >= strays.length;
  return { name, index, cells, readings, strays, isNumeric, marks: provenMarks(readings) };
}

/** Words above the numbers, right after a gap, start another table. */
function refuseSecondHeader(rows: Row[], numeric: { index: number }[]): void {
  const second = rows.find(
    ({ number, cells }, i) =>
      number > (rows[i - 1]?.number ?? number) + 1 &&
      cells.filter(Boolean).length > 1 &&
      !cells.some(readNumber) &&
      numeric.some(({ index }) => isLabel(cells[index] ?? "")),
  );
  if (second)
    throw unreadable(`Row ${second.number} looks like a second header.`, "Keep one table to a file.");
}

function endsInSum(values: (number | null)[]): boolean {
  const above = values.slice(0, -1).flatMap((value) => value || []);
  const sum = above.reduce((total, value) => total + value, 0);
  return above.length > 2 && Math.abs(sum - (values.at(-1) ?? 0)) < Math.abs(sum) * 1e-9;
}

function rowList(rows: Row[]): string {
  const more = rows.length > 5 ? ` and ${rows.length - 5} more` : "";
  const numbers = rows.slice(0, 5).map((row) => row.number);
  return `${rows.length > 1 ? "rows" : "row"} ${numbers.join(", ")}${more}`;
}
