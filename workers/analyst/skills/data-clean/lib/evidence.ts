// How well a row sums up other rows. Evidence is counted in digits: two digits are a chance of one in a hundred.

export type Values = (number | null)[];
/** The running figures of some rows, with one entry for each column. */
export type Block = { count: number; total: number; min: number; max: number }[];

/** The most that a mean or a one-digit total can show, since data hits both so often. */
export const WEAK = 1.5;

export function add(block: Block, values: Values): void {
  for (const [i, next] of values.entries()) {
    if (next === null) continue;
    const { count, total, min, max } = block[i] ?? { count: 0, total: 0, min: next, max: next };
    block[i] = { count: count + 1, total: total + next, min: Math.min(min, next), max: Math.max(max, next) };
  }
}

/** A row may hold the total or the mean. In a footer, a lowest value, highest value or count fits but shows nothing. */
export function asSummary(values: Values, block: Block, isFooter: boolean): number | undefined {
  const holds = (name: keyof Block[0]) => values.every((value, i) => value === block[i]?.[name]);
  const isExtreme = isFooter && (holds("min") || holds("max") || holds("count"));
  return asTotal(values, block) || asMean(values, block) || (isExtreme ? 0 : undefined);
}

/** The parts may be rounded. A price or a rate has no total, but each such column weakens the case. */
export function asTotal(values: Values, block: Block): number {
  const digits = block.flatMap(({ count, total, max }, i) => {
    const error = Math.abs(1 - total / (values[i] ?? 0));
    if (count < 2 || !(error < 0.002)) return [];
    const written = values[i]?.toExponential().replace(/e.*|\D/g, "").length ?? 0;
    // Beside zeros, a total only repeats one of its parts.
    return total === max ? 0.5 : /^\d$/.test(`${total}`) ? WEAK : Math.min(written + 1, -Math.log10(error));
  });
  const share = digits.length / values.filter(Boolean).length;
  return Math.max(0, ...digits.map((each) => each + 2 * Math.log10(share)));
}

/** A row of data could hold any value in a column's range. A mean that needs no rounding says more. */
function asMean(values: Values, block: Block): number {
  const odds = block.reduce((odds, { count, total, min, max }, i) => {
    if (typeof values[i] !== "number") return odds;
    const step = 10 ** -(String(values[i]).split(".")[1]?.length ?? 0);
    const error = Math.abs(values[i] - total / count) / step;
    return error > 0.51 ? 0 : odds * Math.max(1.5, (count > 1 ? (max - min) / step : 1) * (error ? 1.2 : 5));
  }, 1);
  return Math.min(WEAK, Math.log10(Math.max(1, odds)));
}
