import Papa from "papaparse";
import { checkSize, type Grid, type Row, Stop } from "./grid.ts";
import { isText } from "./numbers.ts";

/** The comma comes last, so that it loses a tie: it also stands inside numbers and sentences. */
const SEPARATORS = ["\t", ";", "|", ","];

export function readCsv(source: string): Grid {
  const text = source.replace(/\r\n?/g, "\n");
  const scores = SEPARATORS.map((separator) => evenRows(text.slice(0, 50_000), separator));
  const delimiter = SEPARATORS[scores.indexOf(Math.max(...scores))];
  const rows: Row[] = [];
  let [number, width] = [0, 0];
  // The parser sees a quoted field only where the quote comes right after the separator.
  Papa.parse<string[]>(text.replace(new RegExp(`([${delimiter}]) +"(?!")`, "g"), '$1"'), {
    delimiter,
    step({ data, errors }) {
      number++;
      if (errors[0]) throw new Stop(`Row ${number} has a quote that is not closed. Close or double it.`);
      const cells = data.map((cell) => cell.trim());
      width = Math.max(width, cells.findLastIndex(Boolean) + 1);
      if (cells.some(Boolean)) checkSize(width, rows.push({ number, cells }) - 1);
    },
  });
  for (const { cells } of rows) cells.splice(width);
  // With commas between the fields, a bare 1.234 is the standard spelling of a fraction.
  return { rows, decimal: delimiter === "," && !/"[^",\n]*\d,\d/.test(text) ? "." : undefined };
}

/** How many rows a separator splits into the same number of fields. */
function evenRows(text: string, delimiter: string): number {
  const { data } = Papa.parse<string[]>(text, { delimiter, preview: 100, skipEmptyLines: true });
  const split = data.filter((cells) => cells.length > 1);
  // One column of decimal commas, under a name that has none.
  if (split.length === data.length - 1 && data[0]?.length === 1 && !split.flat().some(isText)) return 0;
  const byWidth = Map.groupBy(split, ({ length }) => length);
  return Math.max(0, ...byWidth.values().map(({ length }) => length));
}
