import { singular, wordsOf } from "../../../../collector/words.ts";
import type { Table } from "../../data-clean/lib/columns.ts";

export type Summary = ReturnType<typeof summarise>;

const MAX_BARS = 12;
const FIGURES = ["total", "median", "min", "max", "count"] as const;

/** The `question` chooses the charts, as in "total revenue by region". */
export default function summarise({ numeric, text, question = "" }: Table & { question?: string }) {
  const columns = numeric.map(({ name, values }) => ({ name, ...describe(values) })).filter((c) => c.count);
  const fold = (text: string) => ` ${wordsOf(text).map(singular).join(" ")} `;
  const asked = fold(question);
  const has = (name: string) => asked.includes(fold(name.replace(/ \(\S*\)$/, "")));
  const sizes = text.map(({ values }) => new Set(values).size);
  const grouping =
    [...text, ...numeric].find(({ name }) => has(`by ${name}`) || has(`per ${name}`)) ??
    text.find(({ name }) => has(name)) ??
    text[sizes.indexOf(Math.min(...sizes.filter((size) => size > 1)))];
  const others = numeric.filter((column) => column !== grouping);
  const named = others.filter(({ name }) => has(name)).slice(0, 5);
  const wanted = FIGURES.find((word) => has(word) && !named.some(({ name }) => fold(name) === fold(word)));
  const figure = wanted ?? (has("sum") ? "total" : "mean");
  const heading = figure.replace(/^./, (letter) => letter.toUpperCase());
  if (!grouping) {
    const bars = columns.map((column) => ({ label: column.name, value: column[figure] }));
    return { columns, charts: bars.length > 0 ? [chart(`${heading} of each column`, bars)] : [] };
  }

  const labels = grouping.values.map((value) => String(value ?? "(blank)"));
  const groups = [...Map.groupBy(labels.keys(), (i) => labels[i]?.normalize("NFKC").toLowerCase()).values()];
  // What was measured tends to come last in a table.
  const charts = (named.length > 0 ? named : others.slice(-1)).map(({ name, values }) => {
    const bars = groups.flatMap((rows) => {
      const figures = describe(rows.map((i) => values[i]));
      return figures.count > 0 ? { label: labels[rows[0] ?? 0] ?? "", value: figures[figure] } : [];
    });
    return chart(`${heading} ${name} by ${grouping.name}`, bars);
  });
  return { columns, charts };
}

/** Missing values do not count. */
function describe(values: (number | null | undefined)[]) {
  const sorted = Float64Array.from(values.filter((value) => typeof value === "number")).sort();
  const at = (index: number) => sorted[index] ?? Number.NaN;
  const [count, total] = [sorted.length, sorted.reduce((sum, value) => sum + value, 0)];
  const median = (at((count - 1) >> 1) + at(count >> 1)) / 2;
  return { count, total, mean: total / count, median, min: at(0), max: at(count - 1) };
}

function chart(title: string, bars: { label: string; value: number }[]) {
  const cut = bars.length > MAX_BARS ? `, highest ${MAX_BARS} of ${bars.length}` : "";
  return { title: title + cut, bars: bars.sort((a, b) => b.value - a.value).slice(0, MAX_BARS) };
}
