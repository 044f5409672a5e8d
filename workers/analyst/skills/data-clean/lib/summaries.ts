// A total or an average that is counted as data spoils every figure. Labels and positions suggest which rows
// are summaries, arithmetic tests each guess, and the reader decides what could be chance.
import { listRows, type Reader, type Row } from "./grid.ts";
import { add, asMean, asTotal, type Block, isExtreme, type Values } from "./sums.ts";

/** A row with its text, where "∅" stands for a blank cell, and its numbers. */
type Line = Row & { label: string; values: Values; isNamed?: boolean; isPlain?: boolean };

const FOOTER_ROWS = 6;
/** A name is only a second witness: with the arithmetic it spares a question, and without it raises one. */
const NAME = /\b(?:sub)?tota+le?s?\b|\baverage\b|summe\b|gesamt|[合总總小][计計]|итого/;
/** Chinese has no spaces, and names a sum in its last character. */
const WORDS = /∅|[\p{L}--\p{sc=Han}]+|\p{sc=Han}(?!\p{sc=Han})/gv;

export function withoutSummaries(lines: Line[], reader: Reader): Line[] {
  // A row labelled like its neighbour is plain data: "Item B" after "Item A", or one date after another.
  const shape = (i: number) => lines[i]?.label.replace(/\d+|(?<!\p{L})[a-z](?!\p{L})/gu, "0");
  for (const [i, line] of lines.entries()) {
    // The name ends the label, as in "North total", except in the last row. "Total Eclipse" is a team.
    const afterName = line.label.length < 50 ? line.label.split(NAME).slice(1).at(-1) : undefined;
    line.isNamed = afterName !== undefined && (i === lines.length - 1 || !/\p{L}/u.test(afterName));
    line.isPlain = !line.isNamed && /[^∅ ]/.test(line.label) && shape(i) === shape(i > 0 ? i - 1 : 1);
  }
  // Summaries stand below their parts. To be taken as standing above them, they need more evidence.
  const [below, above] = [bestGuess(lines), bestGuess(lines.toReversed())];
  const best = above.digits - 0.5 >= Math.max(1, below.digits) ? above : below;
  const isSure = (line: Line) => best.isCertain || (line.isNamed && Number(best.found.get(line)) >= 1);
  const summaries = new Set(best.found.keys().filter(isSure));
  const askAbout = (isDoubtful: (line: Line) => unknown) => {
    const rows = lines.filter((line) => !summaries.has(line) && isDoubtful(line));
    const question = `Is this data, or a summary of other rows such as a total: ${listRows(rows)}?`;
    if (rows.length === 0 || reader.ask(question, ["data", "summary"]) === "data") return;
    for (const row of rows) summaries.add(row);
  };
  if (best.digits >= 1) askAbout((line) => best.found.has(line));
  else if (best.digits > 0) reader.note("Counted, though it could be a summary", [...best.found.keys()]);

  // A row that does not add up is still doubtful if it follows the total, or if it is named.
  const total = lines.slice(-FOOTER_ROWS).findLast((line) => best === below && summaries.has(line));
  askAbout((line) => line.isNamed || (total && line.number > total.number));
  reader.note("Left out as a summary of other rows", [...summaries]);
  return lines.filter((line) => !summaries.has(line));
}

/** Tries each footer, each word that subtotals may share, and no guess at all. */
function bestGuess(lines: Line[]) {
  const isUnique = (line: Line) => !lines.some((other) => other !== line && other.label === line.label);
  const end = lines.slice(2).slice(-FOOTER_ROWS);
  const footers = end.map((_, i) => end.slice(-1 - i)).filter((rows) => rows.every(isUnique));

  // The first subtotal sums up all the rows before it. A second may follow it, as a mean follows a total.
  const before: Block = [];
  const firsts = lines.filter(({ values, isPlain }) => {
    const fits = !isPlain && (asTotal(values, before, 0) > 0 || asMean(values, before) !== undefined);
    add(before, values);
    return fits;
  });
  const sharingWords = (first?: Line) =>
    (first?.label.match(WORDS)?.slice(0, 4) ?? [])
      .map((word) => lines.filter(({ label }) => label.includes(word)))
      .filter((rows) => rows.length > 1 && rows[0] === first);
  // In a long group, many rows of data equal the mean so far.
  const subtotals = firsts.slice(0, 40).flatMap((first) => {
    const seconds = [[], ...sharingWords(lines[lines.indexOf(first) + 1])];
    return sharingWords(first).flatMap((rows) => seconds.map((more) => rows.concat(more)));
  });
  const results = [...subtotals, ...footers, []].map((guess) => test(lines, new Set(guess)));
  return results.reduce((best, next) => (next.digits > best.digits ? next : best));
}

/** Finds the guessed or named rows that sum up the data before them. With no guess, any row may be a total. */
function test(lines: Line[], guess: Set<Line>) {
  const found = new Map<Line, number>();
  let [group, section, table]: [Block, Block, Block] = [[], [], []];
  let inARow = 0;
  for (const [i, line] of lines.entries()) {
    const isExpected = line.isNamed || guess.has(line);
    // Right after a subtotal, any row may be the total of more rows than that one.
    const isOpen = (block: Block) => (inARow > 0 ? block[0]?.count !== group[0]?.count : guess.size === 0);
    const fits = [group, section, table].flatMap((block) => {
      if (line.isPlain) return [];
      if (!isExpected) return (isOpen(block) && asTotal(line.values, block, 1)) || [];
      const other = i >= lines.length - FOOTER_ROWS && isExtreme(line.values, block) ? 0 : [];
      return asTotal(line.values, block, line.isNamed ? 0 : 0.5) || (asMean(line.values, block) ?? other);
    });
    if (fits.length > 0) {
      const isRepeat = inARow > 0 && !line.isNamed && `${line.values}` === `${lines[i - 1]?.values}`;
      found.set(line, isRepeat ? 0 : Math.max(...fits));
      inARow++;
      continue;
    }
    // One summary ends a group, and two in a row end a section of groups.
    if (inARow > 0) [group, section, inARow] = [[], inARow > 1 ? [] : section, 0];
    for (const block of [group, section, table]) add(block, line.values);
  }
  // A name adds a digit, and a wrong guess costs three. With no guess, the more rows tried, the less a hit says.
  const luck = Math.max(1, (found.size * Math.log10(lines.length / (found.size || 1))) / 2);
  const cost = guess.size === 0 ? luck : 3 * guess.difference(found).size;
  const digits = found.entries().reduce((sum, [line, each]) => sum + each + Number(line.isNamed), -cost);
  // Means alone stay under 1.6 digits a row, and so are asked about: data can repeat a middle value.
  const isCertain = cost === 0 && digits >= Math.max(5, 1.6 * found.size) && lines.length > found.size + 2;
  return { found, digits, isCertain };
}
