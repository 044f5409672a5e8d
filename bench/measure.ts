// How every figure is taken.

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function percentile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil(sorted.length * share) - 1)] ?? Number.NaN;
}

export function median(values: number[]): number {
  return percentile(values, 0.5);
}

/** Does `work` so many times, with `clients` of them under way at once. */
export async function repeat(times: number, clients: number, work: (index: number) => Promise<unknown>) {
  let next = 0;
  const client = async () => {
    while (next < times) await work(next++);
  };
  await Promise.all(Array.from({ length: clients }, client));
}

export const CLIENTS = 32;

export async function perSecond(times: number, work: (index: number) => Promise<unknown>): Promise<number> {
  return (times * 1000) / (await timeMs(() => repeat(times, CLIENTS, work)));
}

/**
 * The median figure of each side. The sides take turns, in an order that changes each round, so that
 * a busy moment on the machine hits all alike. The first rounds only warm them up.
 */
export async function alternate<Side extends string>(
  rounds: number,
  sides: Record<Side, () => Promise<number>>,
): Promise<Record<Side, number>> {
  const figures = (Object.keys(sides) as Side[]).map((side) => ({ side, taken: [] as number[] }));
  for (let round = -Math.ceil(rounds / 3); round < rounds; round++) {
    for (const { side, taken } of figures.reverse()) {
      const figure = await sides[side]();
      if (round >= 0) taken.push(figure);
    }
  }
  return Object.fromEntries(figures.map(({ side, taken }) => [side, median(taken)])) as Record<Side, number>;
}

type Works<Side extends string> = Record<Side, () => Promise<unknown>>;

function each<Side extends string>(
  works: Works<Side>,
  take: (work: () => Promise<unknown>) => Promise<number>,
) {
  const sides = (Object.keys(works) as Side[]).map((side) => [side, () => take(works[side])]);
  return Object.fromEntries(sides) as Record<Side, () => Promise<number>>;
}

/** Each side's median time in milliseconds, one call at a time. */
export function latencies<Side extends string>(rounds: number, works: Works<Side>) {
  return alternate(rounds, each(works, timeMs));
}

/** Each side's median calls a second, over five rounds of so many calls from 32 clients. */
export function throughputs<Side extends string>(calls: number, works: Works<Side>) {
  return alternate(
    5,
    each(works, (work) => perSecond(calls, work)),
  );
}
