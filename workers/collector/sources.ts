// What the agents of a brief hand to each other. The files themselves stay in the workspace.
import type { Content } from "flotilla";
import * as z from "zod/mini";

const number = z.number();
const Figures = z.object({
  name: z.string(),
  count: number,
  mean: number,
  median: number,
  min: number,
  max: number,
  total: z.optional(number),
});
const Chart = z.object({ title: z.string(), bars: z.array(z.object({ label: z.string(), value: number })) });

const Source = z.object({
  /** Where it is in the workspace, which also tells one source from another. */
  path: z.string(),
  name: z.string(),
  url: z.optional(z.string()),
  format: z.optional(z.enum(["csv", "json", "jsonl", "page"])),
  /** A page's opening paragraphs, or a table's first lines. */
  excerpt: z.optional(z.string()),
  /** Why it could not be used. */
  problem: z.optional(z.string()),
  analysis: z.optional(z.object({ rows: number, columns: z.array(Figures), notes: z.array(z.string()) })),
  charts: z.optional(z.array(Chart)),
});
const Sources = z.object({ sources: z.array(Source) });

export type Source = z.infer<typeof Source>;
export type Chart = z.infer<typeof Chart>;

/** The sources in a message. Where several agents worked on one, their charts add up. */
export function sourcesIn({ parts }: Content): Source[] {
  const all = parts.flatMap(({ data }) => Sources.safeParse(data).data?.sources ?? []);
  return [...Map.groupBy(all, ({ path }) => path).values()].map((versions) => {
    const byTitle = new Map(versions.flatMap(({ charts = [] }) => charts).map((each) => [each.title, each]));
    return Object.assign({}, ...versions, { charts: [...byTitle.values()] });
  });
}
