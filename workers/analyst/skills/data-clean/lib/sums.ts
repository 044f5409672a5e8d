// The arithmetic of a summary row. Evidence is counted in digits: two digits are a chance of one in a hundred.

export type Values = (number | null)[];
/** The running figures of some rows, with one entry for each column. */
export type Block = { count: number; total: number; min: number; max: number }[];

export function add(block: Block, values: Values): void {
  for (const [i, value] of values.entries()) {
    if (value === null) continue;
    block[i] ??= { count: 0, total: 0, min: value, max: value };
    block[i].count++;
    block[i].total += value;
    block[i].min = Math.min(block[i].min, value);
    block[i].max = Math.max(block[i].max, value);
  }
}

/** The evidence that a row is the block's total, in at least a `share` of its columns. Parts may be rounded. */
export function asTotal(values: Values, block: Block, share: number): number {
  const digits = block.flatMap(({ count, total, max }, i) => {
    const error = Math.abs(1 - total / (values[i] ?? 0));
    if (count < 2 || !(error < 0.002)) return [];
    const written = values[i]?.toExponential().replace(/e.*|\D/g, "").length ?? 0;
    // Beside zeros, a total only repeats one of its parts.
    return total === max ? 0.5 : Math.min(written + 1, -Math.log10(error));
  });
  const best = Math.max(0, ...digits);
  return best >= 5 || digits.length >= share * values.filter(Boolean).length ? best : 0;
}

/** The evidence that a row is the block's mean, which is never strong. Undefined if it is not, even rounded. */
export function asMean(values: Values, block: Block): number | undefined {
  const chances = block.flatMap(({ count, total, min, max }, i) => {
    if (typeof values[i] !== "number") return [];
    const error = Math.abs(values[i] - total / count);
    const lastDigit = 10 ** -(String(values[i]).split(".")[1]?.length ?? 0);
    if (error > lastDigit * 0.51) return Number.NaN;
    // How often a row of data, anywhere in the column's range, would come as near.
    if (max === min) return count === 1 ? 0.3 : 1;
    return Math.min(error ? 1 : 0.1, Math.max(2 * error, lastDigit / 2) / (max - min));
  });
  const chance = chances.reduce((all, each) => all * each, 1);
  return chances.length > 0 && chance >= 0 ? Math.min(1.5, -Math.log10(chance)) : undefined;
}

/** Whether a row holds each column's lowest value, highest value or count. */
export const isExtreme = (values: Values, block: Block) =>
  (["min", "max", "count"] as const).some((name) => values.every((value, i) => value === block[i]?.[name]));
