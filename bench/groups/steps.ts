import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Task } from "flotilla";
import { questionOf } from "../../src/base/protocol/metadata.ts";
import { type A2aClient, message } from "../a2a.ts";
import { at, client, start, startProbe } from "../fleets.ts";
import { alternate, CLIENTS, latencies, repeat, timeMs } from "../measure.ts";
import { type Engine, engineAt, startDbos, startRestate, Unavailable } from "../peers/durable/engines.ts";
import { Servers } from "../peers/durable/processes.ts";
import { type Group, goals, type Row } from "../results.ts";

const PEERS = { Restate: startRestate, DBOS: startDbos };
const BARE = "bare object";

/** Starts the peers that this machine can run, and says which it cannot. */
async function startPeers(servers: Servers): Promise<Record<string, Engine>> {
  const engines: Record<string, Engine> = {};
  for (const [name, startPeer] of Object.entries(PEERS)) {
    try {
      engines[name] = await startPeer(servers);
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      console.error(`  ${name} is not measured: ${error.message}.`);
    }
  }
  return engines;
}

/** The goal is held against the better peer, and so only where both were measured. */
function* rowsOf(
  name: string,
  { probe: value = Number.NaN, ...others }: Record<string, number>,
): Generator<Row> {
  const best = Math.max(...Object.keys(PEERS).map((peer) => others[peer] ?? Number.NaN));
  for (const beside of Object.entries(others)) {
    const goal = beside[1] === best ? goals.ratioAtLeast(3) : undefined;
    yield { name, value, unit: "/s", beside, goal };
  }
}

/** Durable steps that each post to a loopback server. */
export const steps: Group = async function* ({ size }) {
  let posts = 0;
  await using receiver = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    posts++;
    request.resume().on("end", () => response.end());
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`;
  await using servers = new Servers();
  await using fleet = await startProbe();
  await using floor = await start([{ name: "bare", main: at("workers/bare-steps.ts") }]);
  const probe = client(fleet, "probe");
  const engines: Record<string, Engine> = {
    probe: (count) => probe.send(`steps ${count} ${url}`, `${count} steps done`),
    ...(await startPeers(servers)),
    [BARE]: engineAt(floor.urlOf("bare")),
  };

  /** Each client starts one task, and then more until `durationMs` is over. */
  async function stepsPerSecond(engine: Engine, clients: number, count: number, durationMs: number) {
    const [before, endAt] = [posts, performance.now() + durationMs];
    let taken = 0;
    const tookMs = await timeMs(() =>
      repeat(clients, clients, async () => {
        do {
          await engine(count, url);
          taken += count;
        } while (performance.now() < endAt);
      }),
    );
    assert.equal(posts - before, taken, "Each step must post once.");
    return (taken * 1000) / tookMs;
  }

  // Rounds outlast the second by which the index lags, so that Flotilla pays for it. The bare object has none.
  const roundMs = size(2000, 0);
  // The peers need more than `alternate`'s one round to reach their speed.
  for (const engine of Object.values(engines)) await stepsPerSecond(engine, CLIENTS, 3, 1.5 * roundMs);
  const loads = [
    { clients: CLIENTS, count: 1, durationMs: roundMs },
    { clients: CLIENTS, count: size(10, 3), durationMs: roundMs },
    { clients: 1, count: size(700, 20), durationMs: 0 },
  ];
  for (const { clients, count, durationMs } of loads) {
    const name = clients > 1 ? `Steps, ${clients} clients, tasks of ${count}` : `Steps, one task of ${count}`;
    const sides = Object.entries(engines).map(([side, engine]) => [
      side,
      () => stepsPerSecond(engine, clients, count, side === BARE ? durationMs / 4 : durationMs),
    ]);
    yield* rowsOf(name, await alternate(size(3, 1), Object.fromEntries(sides)));
  }
};

/** Parks a task of `count` steps, and gives what wakes it: an answer, after which it replays and asks again. */
async function parked(agent: A2aClient, count: number): Promise<() => Promise<void>> {
  let task = await agent.start(String(count));
  let round = 0;
  return async () => {
    const metadata = { flotilla: { answers: questionOf(task)?.id } };
    const answer = { ...message("go on"), taskId: task.id, metadata };
    const params = { message: answer, configuration: { historyLength: 0 } };
    ({ task } = await agent.call<{ task: Task }>("SendMessage", params));
    assert.equal(questionOf(task)?.text, `Round ${++round}, with a sum of ${count}. Go on?`);
  };
}

export const waking: Group = async function* ({ size }) {
  await using fleet = await startProbe([{ name: "long", main: at("workers/long-task.ts") }]);
  const agent = client(fleet, "long");
  const [few, many] = [size(1000, 20), size(9900, 200)];
  const tookMs = await latencies(size(15, 3), {
    few: await parked(agent, few),
    many: await parked(agent, many),
  });
  yield { name: `Waking a task of ${few} steps`, value: tookMs.few, unit: "ms" };
  yield {
    name: `Waking a task of ${many} steps`,
    value: tookMs.many,
    unit: "ms",
    beside: [`${few} steps`, tookMs.few],
    goal: goals.ratioAtMost(12),
  };
};
