import { expect, test } from "vitest";
import { actor, call, failureOf, resultOf, useStage } from "./stage.ts";

const actors = [
  actor("boss", {
    topics: ["echo"],
    budget: { steps: 1000, tokens: 1000 },
    cron: { cron: "0 6 * * *", caller: "bob", message: "daily" },
  }),
  actor("ann", { topics: ["orders.*"], access: "siblings" }),
  actor("ben", { topics: ["orders.paid"] }),
  actor("picky", { topics: ["*"], from: ["ben"] }),
  actor("deaf", { cron: { caller: "bobb", message: "misowned" } }),
];
/** Is handed every event twice at once, and once more afterwards. */
const hub = { kind: "hub", main: new URL("fixtures/repeating-hub.ts", import.meta.url) };
const workers = [hub, ...actors];
const stage = useStage({ workers });
const agentsOf = ({ started }) => started.map(({ agent }) => agent);
const taskOf = async ({ agent, taskId }) => (await stage.inside(agent)).call("GetTask", { id: taskId });
const loadOf = async (agent, caller) => (await stage.inside(agent, caller)).call("GetLoad", {});
const countOf = async (agent) => (await loadOf(agent)).total;

/** So that no test leaves work behind for the next to hear. */
async function finished(published) {
  for (const started of published.started) {
    const state = async () => (await taskOf(started)).status.state;
    await expect.poll(state).toBe("TASK_STATE_COMPLETED");
  }
  return published;
}

test.each([
  ["publish", "boss", "orders.paid", ["ann", "ben"]],
  ["publish", "boss", "orders.eu.sent", ["ann"]],
  ["publish", "boss", "ordersx.paid", []],
  ["publish", "ben", "anything", ["picky"]],
  ["broadcast", "boss", "closing", ["ann", "ben"]],
])("%s by %s on %s starts %j", async (how, from, topic, agents) => {
  const published = await finished(await stage.run(call(how, topic, "news"), from));
  expect([agentsOf(published), published.refused]).toEqual([agents, []]);
  expect(stage.requests.toSorted((a, b) => a.name.localeCompare(b.name))).toMatchObject(
    agents.map((name) => ({
      name,
      text: "news",
      caller: { id: "alice" },
      chain: [from],
      event: { topic, from },
    })),
  );
});

test("an event may be larger than a Queue message", async () => {
  await finished(await stage.run(call("publish", "orders.big", "x".repeat(400_000))));
  expect(stage.heard("ann")[0]).toHaveLength(400_000);
});

test("a redelivered event starts no second task", async () => {
  const before = await countOf("ann");
  const task = await stage.send(call("publish", "orders.paid", "once"));
  await finished(resultOf(task));
  await expect.poll(() => stage.fleet.logs.join("\n")).toContain(`redelivered ${task.id}`);
  expect(await countOf("ann")).toBe(before + 1);
  expect(stage.heard("ben")).toEqual(["once"]);
});

test("events cannot loop, and the refusal shows the chain", async () => {
  stage.cues.ann = () => call("publish", "echo", "back");
  const [started] = (await finished(await stage.run(call("publish", "orders.loop", "out")))).started;
  const { artifacts } = await taskOf(started);
  expect(artifacts[0].parts[0].data).toMatchObject({
    started: [],
    refused: [{ agent: "boss", failure: { message: expect.stringMatching(/boss.+ann.+boss/) } }],
  });
  expect(stage.heard("boss")).toEqual([]);
});

test("subscribers share the publisher's budget, deadline and trace, however many events it sends", async () => {
  const report = { do: "all", of: [{ do: "guards" }, { do: "tokens" }] };
  const publish = call("publish", "orders.paid", report, { budget: { tokens: 1_000_000 } });
  const task = await stage.send({ do: "all", of: [{ do: "guards" }, publish, publish, publish] });
  const [guards, ...events] = resultOf(task);
  let tokens = 0;
  for (const published of events) {
    for (const started of (await finished(published)).started) {
      const [seen, share] = resultOf(await taskOf(started));
      expect(seen).toEqual(guards);
      tokens += share;
    }
  }
  expect(tokens).toBeGreaterThan(500);
  expect(task.metadata.flotilla.usage.tokens).toBeGreaterThanOrEqual(tokens);
  expect(task.metadata.flotilla.usage.tokens).toBeLessThan(1000);
});

test.each(["", "a b", "orders.*", "x".repeat(129)])("the topic %j is refused", async (topic) => {
  expect((await stage.fail(call("publish", topic, "x"))).code).toBe("invalid_params");
});

test("a cron trigger starts one task for each time, owned by the named caller", async () => {
  const [monday, tuesday] = [new Date("2027-01-04T06:00Z"), new Date("2027-01-05T06:00Z")];
  for (const time of [monday, monday, tuesday]) await stage.fleet.cron("boss", "0 6 * * *", time);
  await stage.fleet.cron("boss", "0 7 * * *", tuesday);
  await stage.until("boss", ["daily", "daily"]);
  const bob = stage.fleet.agent("boss", { key: stage.fleet.keys.bob });
  expect((await bob.call("ListTasks")).totalSize).toBe(2);
  await expect.poll(() => loadOf("boss", "bob")).toMatchObject({ active: 0 });
});

test("a schedule whose caller has no key still runs, and the log says who cannot find its task", async () => {
  await stage.fleet.cron("deaf", "0 6 * * *");
  await expect.poll(() => loadOf("deaf", "bobb")).toEqual({ active: 0, waiting: 0, total: 1 });
  expect(stage.heard("deaf")).toEqual(["misowned"]);
  const warnings = () => stage.fleet.logs.filter((line) => line.includes("schedule_caller_unknown"));
  await expect.poll(warnings).toEqual([expect.stringContaining('"caller":"bobb"')]);
});

test("an event outlasts a Queue that drops it, a crash, and a subscriber that is down", async () => {
  await stage.fleet.restart({ workers: [{ kind: "hub" }, ...actors] });
  const task = await stage.queue(call("publish", "orders.paid", "kept"));
  const impatient = await stage.send(call("publish", "orders.paid", "given up", { timeoutMs: 50 }));
  expect(failureOf(impatient)).toMatchObject({
    code: "event_undelivered",
    next: expect.stringContaining("events()"),
  });

  const down = { name: "ben", main: new URL("fixtures/down.ts", import.meta.url) };
  await stage.fleet.restart({ workers: workers.map((worker) => (worker.name === "ben" ? down : worker)) });
  await stage.until("ann", ["kept"]);
  await stage.fleet.restart({ workers });
  expect(agentsOf(await finished(resultOf(await stage.wait(task))))).toEqual(["ann", "ben"]);
  expect(new Set(stage.requests.map(({ id }) => id)).size).toBe(2);
});
