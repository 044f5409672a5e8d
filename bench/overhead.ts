import { alternate, latencies, perSecond } from "./measure.ts";
import { goals, type Row, type Settings } from "./results.ts";

/** With the index on, a round of `calls` must outlast the second by which it lags, or the other side pays for it. */
type Call = [name: string, work: () => Promise<unknown>, calls?: number];

/** What one call costs beside a plainer one: under load, where CPU counts, and alone, where waiting does. */
export async function* overhead(
  { size }: Settings,
  [name, ours, calls = 1500]: Call,
  [other, plain, plainCalls = calls]: Call,
  limit: number,
): AsyncGenerator<Row> {
  const common = { unit: "ms", goal: goals.ratioAtMost(limit) };
  const rate = await alternate(5, {
    ours: () => perSecond(size(calls, 64), ours),
    plain: () => perSecond(size(plainCalls, 64), plain),
  });
  yield {
    ...common,
    name: `${name}, 32 clients, time per task`,
    value: 1000 / rate.ours,
    beside: [other, 1000 / rate.plain],
  };
  const ms = await latencies(size(300, 10), { ours, plain });
  yield { ...common, name: `${name}, one client`, value: ms.ours, beside: [other, ms.plain] };
}
