import { type Grid, listRows, quote, type Reader, type Row, Stop } from "./grid.ts";
import { splitHeader } from "./header.ts";
import { type Cell, type DecimalMark, isMissing, isText, plain, readNumber } from "./numbers.ts";
import { withoutSummaries } from "./summaries.ts";

/** Every column has one value for each row, `null` where it is missing. */
export type Table = ReturnType<typeof toTable>;
type Column = { i: number; name: string; whyNot?: string; mark?: DecimalMark };

const LABEL_NAME =
  /^(year|month|day|week|quarter|#)$|(?<!\b(of|to))(^|[\s_.-])(id|\w*code|zip|plz|cep|date|\w*(ph|f)one?|邮编)$/i;
/** As long as most postcodes, or as phone and account numbers. Other lengths are far more often amounts. */
const CODE = /^\+?(\d{5}|\d{8,})$/;
const DATE = /^((0?[1-9]|1[0-2])\.)?(19|20)\d\d(\.?(0[1-9]|1[0-2])([0-3]\d)?)?$/;

export function toTable(grid: Grid, reader: Reader) {
  const { names, rows } = splitHeader(grid, reader);
  if (rows.length === 0) throw new Stop("It has no rows of data. Export it again.");
  const columns = names.map((heading, i) => inspect(heading, i, rows, reader));
  const { measures = [], labels = [] } = Object.groupBy(columns, (c) => (c.whyNot ? "labels" : "measures"));
  for (const { name, whyNot } of labels) reader.note(`No figures (${whyNot})`, quote(name));

  // A column that does not show its decimal mark takes that of the file.
  const shown = new Set(measures.flatMap(({ mark }) => mark ?? []));
  let fileMark = shown.size > 1 ? undefined : ([...shown][0] ?? grid.decimal);
  const numberIn = ({ number, cells }: Row, { i, mark = fileMark }: Column) => {
    const reading = readNumber(cells[i]);
    if (mark || reading?.["."] === reading?.[","]) return reading?.[mark ?? "."] ?? null;
    const question = `Is the decimal mark of ${quote(cells[i])} in row ${number} a point or a comma?`;
    fileMark = reader.ask(question, ["point", "comma"]) === "comma" ? "," : ".";
    return reading?.[fileMark] ?? null;
  };
  const lines = rows.map((row) => {
    const words = columns.filter(({ i, whyNot }) => whyNot || isText(row.cells[i]));
    const label = words.map(({ i }) => `${row.cells[i] ?? ""}`.toLowerCase() || "∅").join(" ");
    return Object.assign(row, { label, values: measures.map((column) => numberIn(row, column)) });
  });

  const data = withoutSummaries(lines, reader);
  const textOf = (cell?: Cell) => (isMissing(cell) ? null : String(cell));
  return {
    rows: data.length,
    notes: reader.notes(),
    numeric: measures.map(({ name }, i) => ({ name, values: data.map(({ values }) => values[i] ?? null) })),
    text: labels.map(({ name, i }) => ({ name, values: data.map(({ cells }) => textOf(cells[i])) })),
  };
}

/** Says how a column's numbers are written, or why it gives no figures. */
function inspect(heading: string, i: number, rows: Row[], reader: Reader): Column {
  const name = heading || `column ${i + 1}`;
  const without = (whyNot: string) => ({ i, name, whyNot });
  const cells = rows.map(({ cells }) => cells[i] ?? "").filter((cell) => !isMissing(cell));
  const { numbers, texts = [] } = Object.groupBy(cells, (cell) => (readNumber(cell) ? "numbers" : "texts"));
  if (!numbers) return without(texts.length > 0 ? "text" : "no values");
  if (numbers.length < texts.length) return without(`mostly text, such as ${quote(texts[0])}`);
  if (isLabel(heading, numbers.map(plain), i, rows, reader)) return without("labels, such as dates or ids");
  const readings = numbers.map(readNumber);
  const [unit, other] = new Set(readings.map((reading) => reading?.unit));
  if (other !== undefined) return without(`mixed units, ${quote(unit)} and ${quote(other)}`);
  // "1,5" fits only the comma, and so shows the mark. "1,500" fits both.
  const comma = numbers.find((_, row) => readings[row]?.["."] === undefined);
  const point = numbers.find((_, row) => readings[row]?.[","] === undefined);
  if (point && comma) return without(`both decimal marks, in ${quote(point)} and ${quote(comma)}`);
  const strays = rows.filter(({ cells }) => isText(cells[i]));
  reader.note(`Left out of ${quote(name)}, as not a number`, listRows(strays));
  return { i, name: unit ? `${name} (${unit})` : name, mark: point ? "." : comma ? "," : undefined };
}

/** Ids, codes and dates are written as numbers, and their mean is nonsense. */
function isLabel(heading: string, numbers: string[], index: number, rows: Row[], reader: Reader): boolean {
  const all = (shape: RegExp) => numbers.every((cell) => shape.test(cell));
  const name = heading.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");
  const isWhole = all(/^[^.,]+(\.0)?$/);
  if (numbers.some((cell) => /^0\d+(\.\d{4})?$|^\d+[年月日]$/.test(cell))) return true;
  if (isWhole && (LABEL_NAME.test(name) || (index === 0 && /^(no|nr|index)?\.?$/i.test(name)))) return true;
  if (all(DATE) && (index === 0 || /year|date|month/i.test(name))) return true;
  // Whatever the name's language: ids rise in tiny steps, and postcodes and phone numbers are of one width.
  const isStep = (from: number, to: number) => to > from && to - from <= Math.max(1, from / 1000);
  const isSerial = all(/^\d{3,}$/) && numbers.slice(1).every((cell, i) => isStep(Number(numbers[i]), +cell));
  const isOneWidth = numbers[1] && numbers.every(({ length }) => length === numbers[0]?.length);
  const isCode = isOneWidth && all(CODE) && !all(/^\d{0,8}[05]$/);
  // Amounts may be of one width too. That is likelier if they come last or fill the table.
  const alike = rows[0]?.cells.map((cell) => CODE.test(plain(cell))) ?? [];
  const isLikeAmounts = !all(/\d{10}/) && (alike.at(-1) || alike.filter(Boolean).length > 3);
  const mayBe = all(DATE) || (isWhole && /[\s_](no|nr|number)\.?$/i.test(name)) || (numbers[1] && isSerial);
  if (mayBe || (isCode && !isLikeAmounts)) {
    const question = `Does ${quote(heading)} hold amounts or labels? It has values such as ${quote(numbers[0])}.`;
    return reader.ask(question, [`amounts in ${heading}`, `labels in ${heading}`]).startsWith("labels");
  }
  if (isCode) reader.note("Taken as amounts, though of one width like codes", quote(heading));
  return false;
}
