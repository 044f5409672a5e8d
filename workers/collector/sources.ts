// What the agents of a brief hand to each other. The files themselves stay in the workspace.
import type { Content } from "flotilla";
import * as z from "zod/mini";

export const Figure = z.enum(["total", "median", "min", "max", "count", "mean"]);
const Column = z.intersection(z.object({ name: z.string() }), z.looseRecord(Figure, z.number()));
const Bar = z.object({ label: z.string(), value: z.number() });
const Chart = z.object({ title: z.string(), bars: z.array(Bar) });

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
  analysis: z.optional(z.object({ rows: z.number(), columns: z.array(Column), notes: z.array(z.string()) })),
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
