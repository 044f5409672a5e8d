import type { Source } from "../collector/sources.ts";
import { barChart } from "./chart.ts";
import { markdown, number, shorten } from "./text.ts";

export interface Findings {
  question: string;
  /** Paragraphs from a model or from other agents. */
  prose: string[];
  sources: Source[];
}

/** The brief in Markdown, and the charts that it refers to by name. */
export function report({ question, prose, sources }: Findings) {
  const charts: { name: string; svg: string }[] = [];
  const sections = sources.flatMap((source, index) => [
    `## ${markdown(shorten(source.name, 120))} \\[${index + 1}\\]`,
    ...body(source),
    ...(source.charts ?? []).map(({ title, bars }) =>
      table(
        [title, "Value"],
        bars.map(({ label, value }) => [label, number(value)]),
      ),
    ),
    ...(source.charts ?? []).map((chart) => {
      const name = `chart-${charts.length + 1}.svg`;
      charts.push({ name, svg: barChart(chart) });
      return `![${markdown(chart.title)}](${name})`;
    }),
  ]);
  const blocks = [
    "# Research brief",
    question.trim() && `Asked: ${markdown(shorten(question, 300))}`,
    ...(prose.length > 0 ? ["## Summary", ...prose.map(markdown)] : []),
    ...sections,
    "## Sources",
    sources.map((source, index) => `${index + 1}. ${citation(source)}`).join("\n"),
  ];
  return { text: `${blocks.filter(Boolean).join("\n\n")}\n`, charts };
}

function body({ problem, analysis, format, excerpt }: Source): string[] {
  if (problem) return [`Not used. ${markdown(problem)}`];
  if (format === "page")
    return [excerpt ? `> ${markdown(shorten(excerpt, 600))}` : "It has no text to quote."];
  if (!analysis) return ["It was not analysed."];
  const { rows, columns, notes } = analysis;
  const lines = columns.map(({ name, count, mean, median, min, max, total }) => [
    name,
    ...[count, mean, median].map(number),
    `${number(min)} to ${number(max)}`,
    total === undefined ? "" : number(total),
  ]);
  return [
    `${number(rows)} ${rows === 1 ? "row" : "rows"}.`,
    table(["Column", "Count", "Mean", "Median", "Range", "Total"], lines),
    notes.map((note) => `- ${markdown(note)}`).join("\n"),
  ];
}

/** The first cell of a row is its label, and the others are figures. */
function table(header: string[], rows: string[][]): string {
  const line = ([label = "", ...figures]: string[]) => `| ${[markdown(label), ...figures].join(" | ")} |`;
  return rows.length > 0
    ? [line(header), `| --- |${" ---: |".repeat(header.length - 1)}`, ...rows.map(line)].join("\n")
    : "";
}

function citation({ name, url, problem }: Source): string {
  const label = markdown(shorten(name, 120));
  const address = url === undefined ? null : URL.parse(url);
  if (!address) return `${label} (${url ? "not a URL" : "attached"})`;
  // Only what was really fetched becomes a link.
  if (problem || !/^https?:$/.test(address.protocol)) return label;
  return `[${label}](<${address.href.replace(/[\\<>]/g, encodeURIComponent)}>)`;
}
