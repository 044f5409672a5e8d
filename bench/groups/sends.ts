import type { Task } from "flotilla";
import type { A2aClient } from "../a2a.ts";
import { at, BASELINE, client, start, startProbe } from "../fleets.ts";
import { latencies, throughputs } from "../measure.ts";
import { type Group, goals } from "../results.ts";

const hundredTasks = (agent: A2aClient) => Promise.all(Array.from({ length: 100 }, () => agent.send()));

/** Reads the tasks in turn. One task alone would meet its shard's rate limit. */
function reading(agent: A2aClient, tasks: Task[]) {
  let reads = 0;
  return () => agent.get(tasks[reads++ % tasks.length]?.id ?? "");
}

/** The SDK serves REST only on Express, and 0.3 would add to its bundle, so the baseline is JSON-RPC 1.0 throughout. */
export const sends: Group = async function* ({ size }) {
  await using fleet = await startProbe();
  await using official = await start([BASELINE]);
  const [probe, baseline] = [client(fleet, "probe"), client(official, "baseline")];

  // Rounds outlast the second by which the index lags, so that each side pays for it.
  const rate = await throughputs(size(8000, 64), {
    "JSON-RPC": () => probe.send(),
    REST: () => probe.sendRest(),
    "0.3": () => probe.sendLegacy(),
    baseline: () => baseline.send(),
  });
  for (const side of ["JSON-RPC", "REST", "0.3"] as const) {
    const name = `Blocking sends, 32 clients, ${side}`;
    yield {
      name,
      value: rate[side],
      unit: "/s",
      beside: ["baseline", rate.baseline],
      goal: goals.ratioAtLeast(2),
    };
  }

  const one = await latencies(size(900, 10), { probe: () => probe.send(), baseline: () => baseline.send() });
  yield {
    name: "Blocking send, one client",
    value: one.probe,
    unit: "ms",
    beside: ["baseline", one.baseline],
    goal: goals.ratioAtMost(1),
  };

  await using bareFleet = await start([{ name: "bare", main: at("workers/bare-object.ts") }]);
  const bare = client(bareFleet, "bare");
  const tasks = await hundredTasks(probe);
  await Promise.all(tasks.map((task) => bare.call("PutTask", task)));
  const get = await throughputs(size(2000, 64), {
    probe: reading(probe, tasks),
    baseline: reading(baseline, await hundredTasks(baseline)),
    bare: reading(bare, tasks),
  });
  const read = { name: "GetTask, 32 clients", value: get.probe, unit: "/s" };
  yield { ...read, beside: ["baseline", get.baseline] };
  yield { ...read, beside: ["bare object", get.bare], goal: goals.ratioAtLeast(0.85) };

  const text = "Größe 大小 size. ".repeat(5000);
  const large = await throughputs(size(400, 8), {
    probe: () => probe.send(text),
    baseline: () => baseline.send(text),
  });
  yield {
    name: "Blocking sends of 100 KB, 32 clients",
    value: large.probe,
    unit: "/s",
    beside: ["baseline", large.baseline],
    goal: goals.ratioAtLeast(2),
  };
};
