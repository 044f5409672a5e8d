// A total or an average that is counted as data spoils every figure. Such a row is told by its arithmetic.
import { listRows, type Reader, type Row } from "./grid.ts";
import { FOOTER_ROWS, findFooter, findSubtotals, findSums, type Line, type Match } from "./sums.ts";

/** A word is only a second witness: with the arithmetic it spares a question, and without it raises one. */
const WORD = /\b(?:sub)?tota+le?s?\b|\baverage\b|summe\b|gesamt|[合总總小][计計]|итого/;

/** The indexes of the rows that sum up others. `labels` has each row's text, and `values` its numbers. */
export function summaryRows(rows: Row[], labels: string[], values: Line["values"][], reader: Reader) {
  // A row labelled like its neighbour is data: "Item B" after "Item A", or one date after another.
  const shape = (at: number) => labels[at]?.replace(/\d+|(?<!\p{L})[a-z](?!\p{L})/gu, "0");
  const lines = labels.map((label, at): Line => {
    const isNamed = label.length < 50 && WORD.test(label);
    const isPlain = !isNamed && /[^∅ ]/.test(label) && shape(at) === shape(at > 0 ? at - 1 : 1);
    return { at, label, values: values[at] ?? [], isNamed, isPlain };
  });
  // Totals stand below their parts or, less often, above them.
  const [down, up] = [weigh(lines, { totalOnly: false }), weigh(lines.toReversed(), { totalOnly: true })];
  const isUp = up.isLikely && (!down.isLikely || up.digits > down.digits);
  const { matches, isLikely, isCertain } = isUp ? up : down;

  const found = new Set(matches.flatMap(({ at, isNamed }) => (isCertain || isNamed ? at : [])));
  const others = new Set(matches.map(({ at }) => at)).difference(found);
  // A row that does not add up is doubtful if it is named as a summary, or is one of a few below the total.
  const total = !isUp && matches.findLast(({ at }) => found.has(at) && at >= rows.length - FOOTER_ROWS);
  const saysSo = ({ at, label }: Line) =>
    at === rows.length - 1 || !/\p{L}/u.test(label.split(WORD).at(-1) ?? "");
  const odd = lines.filter((line) => (line.isNamed && saysSo(line)) || (total && line.at > total.at));
  const doubtful = new Set([...(isLikely ? others : []), ...odd.map(({ at }) => at)]).difference(found);

  const list = (indexes: Set<number>) => listRows(rows.filter((_, i) => indexes.has(i)));
  if (doubtful.size > 0) {
    const question = `Is this data, or a summary of other rows such as a total: ${list(doubtful)}?`;
    if (reader.ask(question, ["data", "summary"]) === "summary") for (const i of doubtful) found.add(i);
  } else if (others.size > 0) {
    reader.note(`Counted as data, though it equals the sum of the rows above: ${list(others)}.`);
  }
  if (found.size > 0) reader.note(`Left out as a summary of other rows: ${list(found)}.`);
  return found;
}

/** Takes out the subtotals, level by level, then the footer, and says how far that is beyond chance. */
function weigh(lines: Line[], options: { totalOnly: boolean }) {
  let matches: Match[] = [];
  const rest = () => {
    const taken = new Set(matches.map(({ at }) => at));
    return lines.filter(({ at }) => !taken.has(at));
  };
  for (let level = 0; level < 2; level++) matches = matches.concat(findSubtotals(rest()));
  const sharesWord = matches.length > 0;
  // With nothing else to go by, any row may be a subtotal.
  if (!sharesWord && findFooter(lines, options).length === 0)
    matches = findSums(lines, ({ isPlain }) => !isPlain, 2);
  const end = lines.at(-1)?.at;
  const footer = matches.some(({ at }) => at === end) ? [] : findFooter(rest(), options);
  matches = matches.concat(footer);

  const digits = matches.reduce((sum, { digits, isNamed }) => sum + digits + (isNamed ? 2 : 0), 0);
  // A row that equals only the lowest or highest value is too weak to stand beside a lone total.
  const isSound = footer.length === 1 || footer.filter(({ digits }) => digits).length > 1;
  const isCertain =
    digits >= 4 && lines.length > matches.length + 2 && (footer.length > 0 ? isSound : sharesWord);
  const isLikely = sharesWord || matches.some(({ at, digits }) => at === end || digits >= 3);
  return { matches, digits, isCertain, isLikely };
}
