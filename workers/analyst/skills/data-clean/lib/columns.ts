import { type Grid, listRows, quote, type Reader, unreadable } from "./grid.ts";
import { splitHeader } from "./header.ts";
import { type Cell, type DecimalMark, isMissing, isText, readNumber } from "./numbers.ts";
import { summaryRows } from "./summaries.ts";

/** Every column has one value for each row, `null` where it is missing. */
export type Table = ReturnType<typeof toTable>;
type Column = { name: string; cells: Cell[]; whyNot?: string; mark?: DecimalMark; doubtful?: number };

const LABEL_NAME =
  /^(year|month|day|week|quarter|#)$|(?<!\b(of|to))(^|[\s_.-])(id|code|zip|date|\w*(ph|f)one?)$/i;
const DATE = /^((0?[1-9]|1[0-2])\.)?(19|20)\d\d(\.?(0[1-9]|1[0-2])([0-3]\d)?)?$/;

export function toTable(grid: Grid, reader: Reader) {
  const { names, rows } = splitHeader(grid, reader);
  if (rows.length === 0) throw unreadable("It has no rows of data.", "Export it again.");
  const columns = names.map((heading, i): Column => {
    const [name, cells] = [heading || `column ${i + 1}`, rows.map((row) => row.cells[i] ?? "")];
    return { name, cells, ...inspect(name, cells, (numbers) => isLabel(heading, numbers, i, reader)) };
  });
  const measures = columns.filter(({ whyNot }) => !whyNot);
  const labels = columns.filter(({ whyNot }) => whyNot);
  const second = rows.find(
    ({ number, cells }, i) =>
      number > (rows[i - 1]?.number ?? number) + 1 &&
      !cells.some(readNumber) &&
      measures.some((column) => isText(column.cells[i])),
  );
  if (second)
    throw unreadable(`Row ${second.number} looks like a second header.`, "Keep one table to a file.");

  // A column that does not show its decimal mark takes that of the file.
  const shown = new Set(measures.flatMap(({ mark }) => mark ?? []));
  let fileMark = shown.size > 1 ? undefined : ([...shown][0] ?? grid.decimal);
  const { cells, doubtful = -1 } = measures.find(({ mark, doubtful }) => !mark && doubtful !== -1) ?? {};
  if (!fileMark && cells) {
    const value = `${quote(cells[doubtful])} in row ${rows[doubtful]?.number}`;
    const question = `${value} can be read in two ways. Is the decimal mark a point or a comma?`;
    fileMark = reader.ask(question, ["point", "comma"]) === "comma" ? "," : ".";
  }
  const values = rows.map((_, i) =>
    measures.map(({ cells, mark }) => readNumber(cells[i])?.[mark ?? fileMark ?? "."] ?? null),
  );

  const wordOf = (cell: Cell, i: number) => (columns[i]?.whyNot || isText(cell) ? String(cell) || "∅" : []);
  const words = rows.map(({ cells }) => cells.flatMap(wordOf).join(" ").toLowerCase());
  const summaries = summaryRows(rows, words, values, reader);
  const isData = (_: unknown, i: number) => !summaries.has(i);
  for (const { name, cells } of measures) {
    const strays = rows.filter((row, i) => isData(row, i) && isText(cells[i]));
    if (strays.length > 0) reader.note(`Left out of ${quote(name)}, as not a number: ${listRows(strays)}.`);
  }
  for (const [why, group] of Map.groupBy(labels, ({ whyNot }) => whyNot)) {
    reader.note(`No figures for ${group.map(({ name }) => quote(name)).join(", ")}: ${why}.`);
  }
  return {
    rows: rows.length - summaries.size,
    numeric: measures.map(({ name }, i) => ({
      name,
      values: values.filter(isData).map((row) => row[i] ?? null),
    })),
    text: labels.map(({ name, cells }) => ({
      name,
      values: cells.filter(isData).map((cell) => (isMissing(cell) ? null : String(cell))),
    })),
  };
}

/** Says how a column's numbers are written, or why it gives no figures. */
function inspect(name: string, cells: Cell[], isLabel: (numbers: string[]) => boolean): Partial<Column> {
  const readings = cells.map(readNumber);
  const texts = cells.filter((cell, i) => !readings[i] && !isMissing(cell));
  const units = readings.flatMap((reading) => reading?.unit ?? []);
  if (units.length === 0) return { whyNot: texts.length > 0 ? "text" : "no values" };
  if (units.length < texts.length) return { whyNot: `mostly text, such as ${quote(texts[0])}` };
  if (isLabel(cells.filter((_, i) => readings[i]).map(String)))
    return { whyNot: "labels, such as dates or ids" };
  const [unit, other] = new Set(units);
  if (other !== undefined) return { whyNot: `it mixes the units ${quote(unit)} and ${quote(other)}` };
  // "1,5" fits only the comma, and so shows the mark. "1,500" fits both.
  const [comma, point] = [".", ","].map(
    (mark) => cells[readings.findIndex((each) => each && !(mark in each))],
  );
  if (point && comma) return { whyNot: `it has both decimal marks, in ${quote(point)} and ${quote(comma)}` };
  const doubtful = readings.findIndex((reading) => reading?.["."] !== reading?.[","]);
  return { name: unit ? `${name} (${unit})` : name, mark: point ? "." : comma ? "," : undefined, doubtful };
}

/** Ids, codes and dates are written as numbers, and their mean is nonsense. */
function isLabel(heading: string, numbers: string[], index: number, reader: Reader): boolean {
  const all = (shape: RegExp) => numbers.every((cell) => shape.test(cell));
  const name = heading.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");
  const isWhole = all(/^[^.,]+(\.0)?$/);
  if (numbers.some((cell) => /^0\d+(\.\d{4})?$|^\d+[年月日]$/.test(cell))) return true;
  if (isWhole && (LABEL_NAME.test(name) || (index === 0 && /^(no|nr|index)?\.?$/i.test(name)))) return true;
  if (all(DATE) && (index === 0 || /year|date|month/i.test(name))) return true;
  // Whatever the name's language: ids count up, and phone numbers are long and of one length.
  const [first = ""] = numbers;
  const isSerial = all(/^\d{3,}$/) && numbers.every((cell, i) => Number(cell) === Number(first) + i);
  const isLong = all(/^\+?\d{10,}$/) && numbers.every(({ length }) => length === first.length);
  const mayBe =
    all(DATE) || (isWhole && /[\s_](no|nr|number)\.?$/i.test(name)) || (numbers[1] && (isSerial || isLong));
  const question = `Does ${quote(heading)} hold amounts or labels? It has values such as ${quote(numbers[0])}.`;
  return Boolean(mayBe) && reader.ask(question, ["amounts", "labels"]) === "labels";
}
