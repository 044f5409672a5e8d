import type { Chart, Source } from "../collector/sources.ts";
import { barChart } from "./chart.ts";
import { markdown, number, shorten } from "./text.ts";

/** The brief in Markdown, and the charts that it refers to by name. `prose` is from a model or other agents. */
export function report(question: string, prose: string[], sources: Source[]) {
  const charts: { name: string; svg: string }[] = [];
  const figures = ({ title, bars }: Chart) => {
    const rows = bars.map(({ label, value }) => [label, number(value)]);
    return table([title, "Value"], rows);
  };
  const image = (chart: Chart) => {
    const name = `chart-${charts.length + 1}.svg`;
    charts.push({ name, svg: barChart(chart) });
    return `![${markdown(chart.title)}](${name})`;
  };
  const sections = sources.flatMap((source, index) => [
    `## ${markdown(shorten(source.name, 120))} \\[${index + 1}\\]`,
    ...body(source),
    ...(source.charts ?? []).map(figures),
    ...(source.charts ?? []).map(image),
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
  if (format === "page") return [excerpt ? `> ${markdown(shorten(excerpt, 600))}` : "It has no paragraphs."];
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
  const rule = `| --- |${" ---: |".repeat(header.length - 1)}`;
  return rows.length > 0 ? [line(header), rule, ...rows.map(line)].join("\n") : "";
}

function citation({ name, url, problem }: Source): string {
  const label = markdown(shorten(name, 120));
  const address = url === undefined ? null : URL.parse(url);
  if (!address) return `${label} (${url ? "not a URL" : "attached"})`;
  // Only what was really fetched becomes a link.
  if (problem || !/^https?:$/.test(address.protocol)) return label;
  return `[${label}](<${address.href.replace(/[\\<>]/g, encodeURIComponent)}>)`;
}
