import type { A2aClient } from "../a2a.ts";
import { client, startProbe } from "../fleets.ts";
import { CLIENTS, latencies, repeat } from "../measure.ts";
import { type Group, goals } from "../results.ts";

async function fill(agent: A2aClient, count: number) {
  const ids: string[] = [];
  await repeat(count, CLIENTS, async () => ids.push((await agent.send()).id));
  let reads = 0;
  // A large prime stride reads all over the store, not only what is cached.
  return { agent, count, nextId: () => ids[(++reads * 7919) % count] as string };
}

/** Callers share no objects, so two of them hold the small store and the large one side by side. */
export const stored: Group = async function* ({ size }) {
  await using fleet = await startProbe();
  const large = await fill(client(fleet, "probe", fleet.keys.bob), size(100_000, 600));
  const small = await fill(client(fleet, "probe", fleet.keys.alice), size(1000, 100));

  const operations: Record<string, (store: typeof small) => Promise<unknown>> = {
    GetTask: ({ agent, nextId }) => agent.get(nextId()),
    "A ListTasks page": ({ agent, count }) => agent.list(count),
    Send: ({ agent }) => agent.send(),
  };
  for (const [name, operation] of Object.entries(operations)) {
    const ms = await latencies(size(150, 5), {
      large: () => operation(large),
      small: () => operation(small),
    });
    yield {
      name: `${name} at ${large.count} stored tasks`,
      value: ms.large,
      unit: "ms",
      beside: [`at ${small.count}`, ms.small],
      goal: goals.ratioAtMost(1.5),
    };
  }
};
