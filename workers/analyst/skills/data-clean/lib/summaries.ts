// A total or an average that is counted as data spoils every figure. Labels and positions suggest which rows
// are summaries, arithmetic tests each guess, and the reader decides what could be chance.
import { add, asSummary, asTotal, type Block, type Values, WEAK } from "./evidence.ts";
import { listRows, type Reader, type Row } from "./grid.ts";

/** A row with its text, where "∅" stands for a blank cell, and its numbers. */
type Line = Row & { label: string; values: Values; isNamed?: boolean; isPlain?: boolean };

const FOOTER_ROWS = 6;
/** A name is only a second witness: with the arithmetic it spares a question, and without it raises one. */
const NAME = /\b(?:sub)?tota+le?s?\b|\baverage\b|summe\b|gesamt|[合总總小][计計]|итого/;
/** Chinese has no spaces, and names a sum in its last character. */
const WORDS = /∅|[\p{L}--\p{sc=Han}]+|\p{sc=Han}(?!\p{sc=Han})/gv;

export function withoutSummaries(lines: Line[], reader: Reader): Line[] {
  // A row labelled like its neighbour is plain data: "Item B" after "Item A", or one date after another.
  const shape = (i: number) => lines[i]?.label.replace(/\p{Nd}+|(?<!\p{L})[a-z](?!\p{L})/gu, "0");
  for (const [i, line] of [...lines.entries()].reverse()) {
    // The name ends the label, as in "North total", except above another or at the end. "Total Eclipse" is a team.
    const afterName = line.label.length < 50 ? line.label.split(NAME).slice(1).at(-1) : undefined;
    line.isNamed = afterName !== undefined && ((lines[i + 1]?.isNamed ?? true) || !/\p{L}/u.test(afterName));
    line.isPlain = !line.isNamed && /[^∅ ]/.test(line.label) && shape(i) === shape(i > 0 ? i - 1 : 1);
  }
  // Summaries stand below their parts. To be taken as standing above them, they need more evidence.
  const [below, above] = [bestGuess(lines), bestGuess(lines.toReversed())];
  const best = above.digits - above.found.length / 2 >= Math.max(1, below.digits) ? above : below;
  const verdicts = new Map(best.sure.map((line) => [line, "drop"]));
  const isSummary = (line: Line) => verdicts.get(line)?.startsWith("drop");
  const askAbout = (doubtful: Line[]) => {
    const rows = doubtful.filter((line) => !verdicts.has(line)).sort((a, b) => a.number - b.number);
    const question = `Is this data, or a summary of other rows such as a total: ${listRows(rows)}?`;
    const which = `row ${rows[0]?.number}${rows.length > 1 ? ` and ${rows.length - 1} more` : ""}`;
    const answer = rows[0] ? reader.ask(question, [`keep ${which}`, `drop ${which}`]) : "";
    for (const row of rows) verdicts.set(row, answer);
  };
  if (best.digits >= 1) askAbout(best.found);
  else if (best.digits > 0) reader.note("Counted, though it could be a summary", listRows(best.found));

  // A row that does not add up is still doubtful if it is named, is labelled like the summaries or follows the total.
  const hasSummaries = lines.some(isSummary);
  const isLike = (line: Line) => hasSummaries && !line.isNamed && best.isGuessed(line);
  const total = best === below && lines.slice(-FOOTER_ROWS).findLast((l) => isSummary(l) || isLike(l));
  askAbout(lines.filter((line) => line.isNamed || isLike(line) || (total && line.number > total.number)));
  reader.note("Left out as a summary of other rows", listRows(lines.filter(isSummary)));
  return lines.filter((line) => !isSummary(line));
}

/** Tries each footer, the names with each word or two that subtotals may share, and then any row. */
function bestGuess(lines: Line[]) {
  const end = lines.slice(2).slice(-FOOTER_ROWS);
  const isUnique = (row: Line) => !lines.some((other) => other !== row && other.label === row.label);
  const footers = end.map((_, i) => end.slice(i)).filter((rows) => rows.every(isUnique));
  // The last subtotal is among the last rows. A second may follow it, as a mean follows a total.
  const words = [...new Set(end.toReversed().flatMap(({ label }) => label.match(WORDS) ?? []))].slice(0, 12);
  const shared = words.filter((word) => lines.filter(({ label }) => label.includes(word)).length > 1);
  const pairs = shared.flatMap((word, i) => shared.slice(i).map((other) => new RegExp(`${word}|${other}`)));
  return [
    ...footers.map((rows) => weigh(lines, (line) => rows.includes(line))),
    weigh(lines, (line) => line.isNamed),
    ...pairs.map((pair) => weigh(lines, (line) => line.isNamed || pair.test(line.label))),
    weigh(lines, (line) => line.isNamed, { anyRow: true }),
  ].reduce((best, next) => (next.digits > best.digits ? next : best));
}

/** Weighs the guessed rows as summaries of the data before them. With `anyRow`, others may be totals too. */
function weigh(lines: Line[], isGuessed: (line: Line) => unknown, { anyRow = false } = {}) {
  const found = new Map<Line, number>();
  // The data since the last guessed row, since the last summary, since the last two in a row, and all of it.
  let [recent, group, section, table]: [Block, Block, Block, Block] = [[], [], [], []];
  let [run, digits]: [Line[], number] = [[], 0];
  for (const [i, line] of lines.entries()) {
    // A run of summaries gives each figure once.
    const isRepeat = !line.isNamed && run.some(({ values }) => `${values}` === `${line.values}`);
    const fits = (line.isPlain || isRepeat ? [] : [recent, group, section, table]).flatMap((block) => {
      if (isGuessed(line)) return asSummary(line.values, block, i >= lines.length - FOOTER_ROWS) ?? [];
      // Right after a subtotal, any row may be the total of more rows. Among many rows, that says less.
      const isOpen = run[0] ? Number(block[0]?.count) > Number(group[0]?.count) : anyRow;
      const total = isOpen ? asTotal(line.values, block) : 0;
      return total >= WEAK ? total - Math.log10(lines.length) : [];
    });
    if (fits.length > 0) {
      found.set(line, Math.max(...fits));
      digits += Math.max(...fits) + Number(line.isNamed);
      run.push(line);
      continue;
    }
    if (run[0]) [recent, group, section, run] = [[], [], run[1] ? [] : section, []];
    for (const block of [recent, group, section, table]) add(block, line.values);
    if (isGuessed(line)) [recent, digits] = [[], digits - (line.isNamed ? 0 : WEAK)];
    if (digits < -2) break;
  }
  const isSound = (line: Line) => (isGuessed(line) ? found.has(line) : (found.get(line) ?? WEAK) >= WEAK);
  const isStrong = !anyRow && digits >= 5 && digits > WEAK * found.size && lines.length > found.size + 2;
  const isCertain = isStrong && lines.every(isSound);
  const sure = found.keys().filter((line) => isCertain || (line.isNamed && Number(found.get(line)) >= 1));
  return { digits, isGuessed, found: [...found.keys()], sure };
}
