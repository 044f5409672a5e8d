import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { TestFleet } from "flotilla/testing";
import { customer, startAssistant } from "../assistant.ts";
import { CLIENTS, latencies, repeat, timeMs } from "../measure.ts";
import { type Group, goals } from "../results.ts";

const TASKS_PER_CUSTOMER = 200;

async function ask<T>(fleet: TestFleet, method: string, path: string, body?: object): Promise<T> {
  const response = await fleet.fetch(`${fleet.urlOf("hub")}/operator/${path}`, {
    method,
    body: JSON.stringify(body),
  });
  assert(response.ok, `${path} answered ${response.status}.`);
  return response.json();
}

/** One task in ten fails, and one in ten waits for an approval. */
async function fill(fleet: TestFleet, tasks: number): Promise<void> {
  await repeat(tasks, CLIENTS, (index) => {
    const data = { do: ["fail", "approve"][index % 10] ?? "step" };
    return customer(fleet, Math.floor(index / TASKS_PER_CUSTOMER)).start([{ data }]);
  });
  const giveUpAt = Date.now() + 60_000;
  while ((await ask<{ total: { tasks: number } }>(fleet, "GET", "usage")).total.tasks < tasks) {
    assert(Date.now() < giveUpAt, "The index had not caught up after a minute.");
    await sleep(100);
  }
}

/** Gives the time for each task. */
async function actOnAll(fleet: TestFleet, action: string, state: string, expected: number): Promise<number> {
  let [done, cursor] = [0, undefined as string | undefined];
  const ms = await timeMs(async () => {
    do {
      const page = await ask<{ results: { error?: object }[]; next?: string }>(fleet, "POST", action, {
        state,
        cursor,
      });
      done += page.results.filter(({ error }) => !error).length;
      cursor = page.next;
    } while (cursor);
  });
  assert.equal(done, expected);
  return ms / done;
}

/** What operators and approvers do, apart from searching. */
export const staff: Group = async function* ({ size }) {
  await using few = await startAssistant({ indexed: true });
  await using many = await startAssistant({ indexed: true });
  const [small, large] = [size(1000, 20), size(10_000, 40)];
  await fill(few, small);
  await fill(many, large);
  const row = (name: string, ms: { large: number; small: number }) => ({
    name: `${name} at ${large} tasks`,
    value: ms.large,
    unit: "ms",
    beside: [`at ${small}`, ms.small] as [string, number],
    goal: goals.ratioAtMost(1.5),
  });

  const requests = {
    Health: ["GET", "health"],
    "Usage by day": ["GET", "usage"],
    "The approvers' inbox": ["GET", "approvals"],
    "Erasing a caller who has none": ["DELETE", "callers/nobody"],
  } as const;
  for (const [name, [method, path]] of Object.entries(requests)) {
    const sides = { large: () => ask(many, method, path), small: () => ask(few, method, path) };
    yield row(name, await latencies(size(30, 2), sides));
  }
  for (const [action, state] of [
    ["cancel", "input-required"],
    ["retry", "rejected,failed"],
  ] as const) {
    yield row(`Bulk ${action}, for each task,`, {
      small: await actOnAll(few, action, state, small / 10),
      large: await actOnAll(many, action, state, large / 10),
    });
  }
};
