// The arithmetic by which a row is worked out from the rows above it.
import { describe } from "../../statistics/lib/figures.ts";

/** A row's text and numbers. The label may say that it `isNamed` as a summary, or that it `isPlain` data. */
export type Line = {
  at: number;
  label: string;
  values: (number | null)[];
  isNamed: boolean;
  isPlain: boolean;
};

/** The more `digits` agree, the less likely it is that they do so by chance. */
export type Match = Line & { digits: number };

export const FOOTER_ROWS = 6;
/** Chinese has no spaces, and names a sum in its last character. "∅" stands for a blank cell. */
const WORDS = /∅|[\p{L}--\p{sc=Han}]+|\p{sc=Han}(?!\p{sc=Han})/gv;

/** Parts may have been rounded. Prices and shares do not add up, so a good match needs only one column. */
function agreeingDigits({ values, isNamed }: Line, sums: number[]): number {
  const digits = values.flatMap((value, i) => {
    const error = Math.abs(1 - (sums[i] ?? 0) / (value ?? 0));
    const written = value?.toExponential().replace(/e.*|\D/g, "").length ?? 0;
    return error < 0.002 ? Math.min(written, -Math.log10(error) - 1) : [];
  });
  const best = Math.max(0, ...digits);
  return isNamed || best >= 4 || digits.length * 2 >= values.filter(Boolean).length ? best : 0;
}

/** Each value is its figure, perhaps with fewer decimals. */
function isEqual({ values }: Line, figures: number[]): boolean {
  const halfUnit = (value: number) => 0.51 * 10 ** -(String(value).split(".")[1]?.length ?? 2);
  return values.every((value, i) => value === null || Math.abs(value - (figures[i] ?? 0)) <= halfUnit(value));
}

/** The candidates that equal the sum of at least `fewest` rows, back to the one before or to the top. */
export function findSums(lines: Line[], isCandidate: (line: Line) => boolean, fewest: number): Match[] {
  const found: Match[] = [];
  // A total of subtotals may stand before a block's first row, so a block has up to three beginnings.
  let blocks = [{ rows: 0, sums: [] as number[] }];
  for (const line of lines) {
    const long = isCandidate(line) ? blocks.filter(({ rows }) => rows >= fewest) : [];
    const digits = Math.max(0, ...long.map(({ rows, sums }) => (rows > 1 ? agreeingDigits(line, sums) : 0)));
    if (digits || (fewest === 1 && long.some(({ sums }) => isEqual(line, sums)))) {
      found.push({ ...line, digits });
      blocks = [0, -1, -2].map((rows) => ({ rows, sums: [] }));
      continue;
    }
    for (const block of blocks) {
      if (block.rows++ >= 0) block.sums = line.values.map((value, i) => (value ?? 0) + (block.sums[i] ?? 0));
    }
  }
  return found;
}

/** Subtotals share a word, in whatever language, or a blank. It is the one whose rows all add up. */
export function findSubtotals(lines: Line[]): Match[] {
  let sums: number[] = [];
  const firsts = lines.filter((line, i) => {
    const isSum = i > 0 && (agreeingDigits(line, sums) || isEqual(line, sums));
    sums = line.values.map((value, i) => (value ?? 0) + (sums[i] ?? 0));
    return isSum && line.values.some((value) => value !== null);
  });
  const words = firsts.slice(0, 4).flatMap(({ label }) => label.match(WORDS)?.slice(0, 6) ?? []);
  for (const word of new Set(words)) {
    const has = (line?: Line) => line?.label.includes(word) === true;
    const found = findSums(lines, has, 1);
    // A row right after a subtotal is a total of a higher level.
    const expected = lines.filter((line, i) => has(line) && !has(lines[i - 1]));
    if (found.length > 1 && found.length >= expected.length && !has(lines[0])) return found;
  }
  return [];
}

/** The last rows, if each is a figure of all the rows above, and one of them is their total or mean. */
export function findFooter(lines: Line[], { totalOnly = false } = {}): Match[] {
  const start = Math.max(2, lines.length - (totalOnly ? 1 : FOOTER_ROWS));
  for (let end = lines.length - 1; end >= start && !lines[end]?.isPlain; end--) {
    const data = lines.slice(0, end);
    const columns = data[0]?.values.map((_, i) => describe(data.map(({ values }) => values[i]))) ?? [];
    const each = (figure: keyof ReturnType<typeof describe>) => columns.map((column) => column[figure]);
    const footer = lines.slice(end).flatMap((line) => {
      const is = (figure: "mean" | "median" | "min" | "max" | "count") =>
        !totalOnly && line.values.some(Boolean) && isEqual(line, each(figure));
      const digits = agreeingDigits(line, each("total")) || Number(is("mean") && !is("max"));
      return digits || is("median") || is("min") || is("max") || is("count") ? { ...line, digits } : [];
    });
    if (footer.length === lines.length - end && footer.some(({ digits }) => digits)) return footer;
  }
  return [];
}
