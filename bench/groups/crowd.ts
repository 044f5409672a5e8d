import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Task } from "flotilla";
import { type A2aClient, COMPLETED, message, tokens } from "../a2a.ts";
import { client, startProbe } from "../fleets.ts";
import { heapMegabytes } from "../heap.ts";
import { CLIENTS, repeat } from "../measure.ts";
import { METERED_PROBE, readMeter, settledMeter } from "../metering.ts";
import { type Group, goals } from "../results.ts";

/** workerd drops an object from memory after 10 s with nothing to do. */
const IDLE_MS = 12_000;

async function count(agent: A2aClient, status: string): Promise<number> {
  return (await agent.call<{ totalSize: number }>("ListTasks", { status, pageSize: 1 })).totalSize;
}

export const crowd: Group = async function* ({ size }) {
  await using fleet = await startProbe([METERED_PROBE], { inspectorPort: 0 });
  const probe = client(fleet, "probe");
  const [parkedCount, runningCount, seconds] = [size(10_000, 200), size(1000, 40), size(15, 6)];

  const parked: Task[] = [];
  await repeat(parkedCount, CLIENTS, async () => parked.push(await probe.start("ask")));
  assert.equal(await count(probe, "TASK_STATE_INPUT_REQUIRED"), parkedCount);

  // A task that sleeps would leave memory, so these stream, a chunk a second.
  const running: Task[] = [];
  const begin = () => probe.start(`stream ${seconds} 1000`, { returnImmediately: true });
  await repeat(runningCount, CLIENTS, async () => running.push(await begin()));
  await sleep(2000);
  // All of the probe's objects share one isolate here, which is the worst that production can do.
  const heap = await heapMegabytes(fleet, "probe");
  assert.equal(await count(probe, "TASK_STATE_WORKING"), runningCount, "Not all tasks were running at once.");
  yield {
    name: `Heap with ${runningCount} running and ${parkedCount} parked`,
    value: heap.live,
    beside: ["with garbage", heap.withGarbage],
    unit: "MB",
    goal: goals.atMost(100),
  };

  await sleep(seconds * 1000);
  await settledMeter(probe);
  const errors = runningCount - (await count(probe, COMPLETED));
  yield { name: "Running tasks that did not complete", value: errors, unit: "", goal: goals.atMost(0) };
  await repeat(runningCount, CLIENTS, (index) => probe.get(running[index]?.id ?? "", tokens(seconds)));

  const before = await readMeter(probe);
  await sleep(IDLE_MS);
  const idle = await readMeter(probe);
  yield {
    name: "Object requests and alarms in 12 s of being parked",
    value: idle.requests - before.requests,
    unit: "",
    goal: goals.atMost(0),
  };

  // A list reaches each of the caller's objects. Those that it did not have to load had stayed awake.
  await count(probe, COMPLETED);
  const listed = await readMeter(probe);
  const awake = idle.instances.filter(({ calls }, index) => listed.instances[index]?.calls !== calls);
  yield {
    name: `Objects still in memory after that ${awake.map(({ name }) => name).join(", ")}`.trim(),
    value: awake.length,
    unit: "",
    goal: goals.atMost(0),
  };

  const answer = { ...message("yes"), taskId: parked[0]?.id };
  const { task } = await probe.call<{ task: Task }>("SendMessage", { message: answer });
  assert.equal(task.status.state, COMPLETED);
};
