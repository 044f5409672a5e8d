import { type Grid, listRows, type Reader, type Row, Stop } from "./grid.ts";
import { type Cell, isMissing, isText, isYear, readNumber } from "./numbers.ts";

const filled = ({ cells }: Row) => cells.filter((cell) => cell !== "").length;
const hasWord = (cell?: Cell) => /\p{L}/u.test(readNumber(cell)?.unit ?? "");

/** Parts the columns' names from the rows of data, and leaves out titles and footnotes. */
export function splitHeader({ rows, header }: Grid, reader: Reader): { names: string[]; rows: Row[] } {
  if (header || rows.length === 0) return { names: header ?? [], rows };
  const head = findHeader(rows.slice(0, 100), reader);
  const names = head?.cells.map(String) ?? rows.at(-1)?.cells.map((_, i) => `column ${i + 1}`) ?? [];
  if (!head) reader.note("No header", "the columns are numbered");

  const isRemark = (row: Row, i: number) => {
    const isApart = row.cells.length === 1 || row.number > (rows[i - 1]?.number ?? 0) + 1;
    const isFootnote = isApart && names.length > 1 && filled(row) === 1 && isText(row.cells[0]);
    const isUnits = rows[i - 1] === head && row.cells[0] === "" && !row.cells.some(readNumber);
    return row.number < (head?.number ?? 0) || (row !== head && (isFootnote || isUnits));
  };
  reader.note("Left out as a title or a remark", listRows(rows.filter(isRemark)));
  const body = rows.filter((row, i) => !isRemark(row, i) && `${row.cells}` !== `${names}`);
  const isHeader = ({ cells }: Row) =>
    !cells.some(readNumber) && cells.some((cell, i) => isText(cell) && readNumber(body[0]?.cells[i]));
  const second = body.find((row, i) => row.number > (body[i - 1]?.number ?? Infinity) + 1 && isHeader(row));
  if (second) throw new Stop(`Row ${second.number} looks like a second header. Split the file there.`);
  const long = body.find(({ cells }) => cells.slice(names.length).some(Boolean));
  if (!long) return { names, rows: body };
  const problem = `Row ${long.number} has ${long.cells.length} fields, but the header has ${names.length}.`;
  throw new Stop(`${problem} Put quotes around values that contain the separator.`);
}

/** The header is the row that has most names above the columns of numbers. */
function findHeader(sample: Row[], reader: Reader): Row | undefined {
  // A row of data, late in the sample and with no fewer numbers than most, shows which columns are numeric.
  const count = ({ cells }: Row) => cells.filter(readNumber).length;
  const { cells = [] } = sample.toSorted((a, b) => count(a) - count(b)).at(-1 - sample.length / 5) ?? {};
  const width = cells.length;
  const numeric = cells.flatMap((example, i) => (readNumber(example) ? { i, example } : []));
  if (!numeric[0]) return sample.find(({ cells }) => cells.length >= width && cells[1] !== "") ?? sample[0];

  const graded = sample.map((row, at) => {
    // Above plain numbers, "2023 votes" is a name, and so is each of several years.
    const years = row.cells.filter(isYear).length > 1;
    const isName = (cell?: Cell, example?: Cell) =>
      isText(cell) || (hasWord(cell) && !hasWord(example)) || (years && isYear(cell) && !isYear(example));
    const names = numeric.filter(({ i, example }) => isName(row.cells[i], example)).length;
    const numbers = numeric.filter(({ i }) => !isMissing(row.cells[i])).length - names;
    // Between rows with as many names, a title is the one of another width, or with a blank line below it.
    const oddities = Number(row.cells.length !== width) + Number(sample[at + 1]?.number !== row.number + 1);
    const isData = !names && numbers > 0 && filled(row) * 4 >= width * 3 && !`${row.cells[0]}`.endsWith(":");
    return { row, names, numbers, isData, score: names - oddities / 4 };
  });
  const data = graded.find(({ isData }) => isData);
  const above = graded.filter(({ row, names }) => names > 0 && row.number < (data?.row.number ?? Infinity));
  const [best, second] = above.sort((a, b) => b.score - a.score);
  const isTie =
    best && best.score === second?.score && (second.row.cells[0] !== "" || best.row.cells[0] === "");
  if (best && !isTie && best.names > best.numbers) return best.row;
  const first = sample[0]?.cells ?? [];
  if (first.every(readNumber) && first.some((cell) => Number(cell) % 1)) return undefined;

  const rivals = best ? [best, second ?? data] : [data ?? graded[0], graded.find(({ names }) => names > 0)];
  const choices = rivals.flatMap((rival) => rival?.row ?? []);
  const options = [...choices.map(({ number }) => `row ${number}`), "none"];
  return choices[options.indexOf(reader.ask(`Which names the columns: ${listRows(choices)}?`, options))];
}
