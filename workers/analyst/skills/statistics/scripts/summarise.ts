interface Column<Value> {
  name: string;
  values: (Value | null)[];
}

export interface SummariseInput {
  numeric: Column<number>[];
  text: Column<string>[];
  /** The columns that this text names are the ones compared. */
  question?: string;
}

export type Summary = ReturnType<typeof summarise>;

const MAX_BARS = 12;

export default function summarise({ numeric, text, question = "" }: SummariseInput) {
  const columns = numeric.map(describe);
  const words = ` ${fold(question)} `;
  const isAsked = ({ name }: Column<unknown>) => words.includes(` ${fold(name)} `);
  // Ids and years tend to come first in a table, and what was measured last.
  const measure = numeric.find(isAsked) ?? numeric.at(-1);
  if (!measure) return { columns, charts: [] };
  const grouping = text.find(isAsked) ?? text.toSorted((a, b) => variety(a) - variety(b))[0];
  const bars = columns.slice(0, MAX_BARS).map(({ name, mean }) => ({ label: name, value: mean }));
  return {
    columns,
    charts: [grouping ? compare(measure, grouping) : { title: "Mean of each column", bars }],
  };
}

function describe({ name, values }: Column<number>) {
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  const at = (index: number) => sorted[index] ?? Number.NaN;
  const count = sorted.length;
  const median = (at((count - 1) >> 1) + at(count >> 1)) / 2;
  const mean = sorted.reduce((sum, value) => sum + value, 0) / count;
  return { name, count, mean, median, min: at(0), max: at(count - 1) };
}

function compare(measure: Column<number>, grouping: Column<string>) {
  const rows = measure.values.flatMap((value, i) =>
    value === null ? [] : [{ value, label: grouping.values[i] ?? "(blank)" }],
  );
  const bars = [...Map.groupBy(rows, ({ label }) => sameLabel(label)).values()]
    .map((group) => ({
      label: group[0]?.label ?? "",
      value: group.reduce((sum, { value }) => sum + value, 0) / group.length,
    }))
    .sort((a, b) => b.value - a.value);
  const cut = bars.length > MAX_BARS ? `, highest ${MAX_BARS} of ${bars.length}` : "";
  return { title: `Mean ${measure.name} by ${grouping.name}${cut}`, bars: bars.slice(0, MAX_BARS) };
}

/** How many groups a column makes. One group compares nothing, so it ranks last. */
function variety({ values }: Column<string>): number {
  const { size } = new Set(values);
  return size > 1 ? size : values.length + 1;
}

function sameLabel(label: string): string {
  return label.normalize("NFKC").toLowerCase();
}

/** Only the words, without a unit in brackets. */
function fold(text: string): string {
  return (sameLabel(text.replace(/ \(\S+\)$/, "")).match(/[\p{L}\p{N}]+/gu) ?? []).join(" ");
}
