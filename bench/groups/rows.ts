import { type A2aClient, tokens } from "../a2a.ts";
import { client, start, startProbe } from "../fleets.ts";
import { repeat, timeMs } from "../measure.ts";
import { METERED_BASELINE, METERED_PROBE, settledMeter } from "../metering.ts";
import { type Group, goals } from "../results.ts";

type Work = (agent: A2aClient) => Promise<unknown>;

const echo: Work = (agent) => agent.send();
const stream: Work = (agent) => agent.stream("stream 500", tokens(500));
const slowStream: Work = (agent) => agent.stream("stream 500 10", tokens(500));

async function costPerTask(agent: A2aClient, tasks: number, work: Work) {
  const before = await settledMeter(agent);
  const ms = await timeMs(() => repeat(tasks, 1, () => work(agent)));
  const after = await settledMeter(agent);
  return {
    rows: (after.rows - before.rows) / tasks,
    requests: (after.requests - before.requests) / tasks,
    ms: ms / tasks,
  };
}

/** Duration is the time that the client waited, which no object can have been busy for longer than. */
export const rows: Group = async function* ({ size }) {
  await using fleet = await startProbe([METERED_PROBE]);
  await using official = await start([METERED_BASELINE]);
  const [probe, baseline] = [client(fleet, "probe"), client(official, "baseline")];
  // Enough to reach every shard, so that no task pays for creating tables.
  for (const agent of [probe, baseline]) await repeat(128, 8, () => echo(agent));

  const cases = [
    { name: "echo", work: echo, tasks: size(500, 40), limit: 6 },
    { name: "echo on an idle agent", work: echo, tasks: 1, limit: 6 },
    { name: "500 chunks", work: stream, tasks: size(5, 1), limit: 20 },
    ...size([{ name: "500 chunks over 5 s", work: slowStream, tasks: 1, limit: 20 }], []),
  ];
  for (const { name, work, tasks, limit } of cases) {
    const ours = await costPerTask(probe, tasks, work);
    const theirs = await costPerTask(baseline, tasks, work);
    const goal = goals.atMost(limit);
    yield {
      name: `Rows written, ${name}`,
      value: ours.rows,
      unit: "rows",
      beside: ["baseline", theirs.rows],
      goal,
    };
    yield {
      name: `Object requests, ${name}`,
      value: ours.requests,
      unit: "requests",
      beside: ["baseline", theirs.requests],
    };
    if (tasks > 1)
      yield {
        name: `Duration at most, ${name}`,
        value: ours.ms,
        unit: "ms",
        beside: ["baseline", theirs.ms],
      };
  }
};
