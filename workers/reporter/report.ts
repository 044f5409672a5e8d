import type { Chart, Source } from "../collector/sources.ts";
import { barChart } from "./chart.ts";
import { markdown, number } from "./text.ts";

/** The brief in Markdown, and the charts that it refers to by name. `prose` is from a model or other agents. */
export function report(question: string, prose: string[], sources: Source[]) {
  const all = sources.flatMap(({ charts = [] }) => charts);
  const nameOf = (chart: Chart) => `chart-${all.indexOf(chart) + 1}.svg`;
  const rowsOf = ({ bars }: Chart) => bars.map(({ label, value }) => [label, number(value)]);
  const blocks = [
    "# Research brief",
    question.trim() && `Asked: ${markdown(question, 300)}`,
    ...(prose.length > 0 ? ["## Summary", ...prose.map((paragraph) => markdown(paragraph))] : []),
    ...sources.flatMap(({ charts = [], ...source }, index) => [
      `## ${markdown(source.name, 120)} \\[${index + 1}\\]`,
      ...body(source),
      ...charts.map((chart) => table([chart.title, "Value"], rowsOf(chart))),
      ...charts.map((chart) => `![${markdown(chart.title)}](${nameOf(chart)})`),
    ]),
    "## Sources",
    sources.map((source, index) => `${index + 1}. ${citation(source)}`).join("\n"),
  ];
  const charts = all.map((chart) => ({ name: nameOf(chart), svg: barChart(chart) }));
  return { text: `${blocks.filter(Boolean).join("\n\n")}\n`, charts };
}

function body({ problem, analysis, format, excerpt }: Source): string[] {
  if (problem) return [`Not used. ${markdown(problem)}`];
  if (format === "page") return [excerpt ? `> ${markdown(excerpt, 600)}` : "It has no paragraphs."];
  if (!analysis) return ["It was not analysed."];
  const lines = analysis.columns.map(({ name, count, mean, median, min, max, total }) => {
    const sum = total === undefined ? "" : number(total);
    return [name, ...[count, mean, median].map(number), `${number(min)} to ${number(max)}`, sum];
  });
  return [
    `${number(analysis.rows)} ${analysis.rows === 1 ? "row" : "rows"}.`,
    table(["Column", "Count", "Mean", "Median", "Range", "Total"], lines),
    analysis.notes.map((note) => `- ${markdown(note)}`).join("\n"),
  ];
}

/** The first cell of a row is its label, and the others are figures. */
function table(header: string[], rows: string[][]): string {
  const line = ([label = "", ...figures]: string[]) => `| ${[markdown(label), ...figures].join(" | ")} |`;
  const rule = `| --- |${" ---: |".repeat(header.length - 1)}`;
  return rows.length > 0 ? [line(header), rule, ...rows.map(line)].join("\n") : "";
}

/** Only what was really fetched becomes a link. */
function citation({ name, url, problem }: Source): string {
  const label = markdown(name, 120);
  const href = URL.parse(url ?? "")?.href.replace(/[\\<>]/g, encodeURIComponent) ?? "";
  if (url === undefined) return `${label} (attached)`;
  return !problem && /^https?:/.test(href) ? `[${label}](<${href}>)` : label;
}
