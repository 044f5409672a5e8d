import { latencies, throughputs } from "./measure.ts";
import { goals, type Row, type Settings } from "./results.ts";

type Call = [name: string, work: () => Promise<unknown>];

/** What one call costs beside a plainer one: under load, where CPU counts, and alone, where waiting does. */
export async function* overhead(
  { size }: Settings,
  [name, ours]: Call,
  [other, plain]: Call,
  limit: number,
): AsyncGenerator<Row> {
  const common = { unit: "ms", goal: goals.ratioAtMost(limit) };
  const rate = await throughputs(size(1500, 64), { ours, plain });
  yield {
    ...common,
    name: `${name}, 32 clients, time per task`,
    value: 1000 / rate.ours,
    beside: [other, 1000 / rate.plain],
  };
  const ms = await latencies(size(300, 10), { ours, plain });
  yield { ...common, name: `${name}, one client`, value: ms.ours, beside: [other, ms.plain] };
}
