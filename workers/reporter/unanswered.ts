import type { Source } from "../collector/sources.ts";
import { singular, wordsOf } from "../collector/words.ts";

/** Words that ask for nothing beyond what every brief has. */
const COVERED = `a about across also an analyse analysis analyze and are at attached average brief by can chart compare count csv
  data each figures file for from give highest i in is it json look max me mean median min my now of on our overview page per please range
  report research see show statistics sum summarise summarize summary table thanks the these this to total use was we were what which
  with write you 请 写 一份 简报 分析 统计 按 的`;

/** Rules cannot judge an answer. They can name the words of the question that no figure is about. */
export function unanswered(question: string, sources: Source[]): string[] {
  const shown = sources.flatMap(({ name, format, analysis, charts = [] }) => [
    format === "page" ? name : "",
    ...(analysis?.columns ?? []).map((column) => column.name),
    ...charts.flatMap(({ title, bars }) => [title, ...bars.map(({ label }) => label)]),
  ]);
  const known = new Set([COVERED, ...shown].flatMap(wordsOf).map(singular));
  const asked = wordsOf(question.replace(/https?:\S+|\b[\w-]{1,80}\.(csv|tsv|jsonl?|txt|html?|md)\b/gi, ""));
  const missing = [...new Set(asked)].filter((word) => !known.has(singular(word))).slice(0, 10);
  const advice = `Ask in the columns' names, as in "total revenue by region".`;
  return missing[0] ? [`Not answered: no figure below is about "${missing.join('", "')}". ${advice}`] : [];
}
