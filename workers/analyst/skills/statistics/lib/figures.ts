/** Missing values do not count. */
export function describe(values: (number | null | undefined)[]) {
  const sorted = Float64Array.from(values.filter((value) => typeof value === "number")).sort();
  const at = (index: number) => sorted[index] ?? Number.NaN;
  const [count, total] = [sorted.length, sorted.reduce((sum, value) => sum + value, 0)];
  const median = (at((count - 1) >> 1) + at(count >> 1)) / 2;
  return { count, total, mean: total / count, median, min: at(0), max: at(count - 1) };
}
