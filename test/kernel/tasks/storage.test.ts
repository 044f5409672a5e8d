import { textOf } from "flotilla/testing";
import { expect, test } from "vitest";
import { childrenOf, LATER, labWorker, objectOf, startLab, stateOf } from "../../lab/lab.ts";

const main = new URL("fixtures/storage.ts", import.meta.url);
const agents = (shards) => [
  labWorker("keeper", main, { agents: ["brief"], options: { shards } }),
  labWorker("brief", main, { agents: ["keeper"] }),
  labWorker("forgetful", main, { options: { retentionDays: 1 / 86400 } }),
  labWorker("small", main, { options: { limits: { storageBytes: 300000 } } }),
];
const { fleet, recorder, sql, abort } = await startLab(agents(8));
const keeper = fleet.agent("keeper");
const erase = (agent, contextId, key = fleet.keys.alice) =>
  fleet.fetch(`${fleet.urlOf(agent)}/contexts/${contextId}`, {
    method: "DELETE",
    headers: { authorization: `Bearer ${key}` },
  });

test("a streamed task's log takes a row for each step, whatever it reports on the way", async () => {
  const events = await Array.fromAsync(keeper.stream("busy"));
  const { task } = events[0];
  const query = "SELECT text FROM log WHERE position >> 24 = (SELECT n FROM tasks WHERE id = ?)";
  const rows = await sql("keeper", objectOf(task), query, task.id);
  expect(rows.map(({ text }) => text.match(/"type":"step"/g)?.length)).toEqual([1, 1, 1, undefined]);
  expect(rows.flatMap(({ text }) => text.match(/"type":"attributes"/g) ?? [])).toHaveLength(3);
});

test("a running task is listed by the time of its last progress report", async () => {
  const [before, after] = [Promise.withResolvers(), Promise.withResolvers()];
  recorder.on("/before", () => before.promise);
  recorder.on("/after", () => after.promise);
  const running = await keeper.send("report", LATER);
  const ended = await keeper.send("hello");
  before.resolve();
  await recorder.seen("/after");
  const { tasks } = await keeper.call("ListTasks", { statusTimestampAfter: ended.status.timestamp });
  after.resolve();
  expect(tasks.map(({ id }) => id)).toEqual([running.id, ended.id]);
});

test("a value in memory replaces all of a longer one", async () => {
  expect(textOf(await keeper.send("shrink"))).toBe("short");
});

test("erasing a conversation removes it, and what it left with siblings, and nothing else", async () => {
  const task = await keeper.send("relay confidential");
  const other = await keeper.send("stays");
  expect(await (await erase("keeper", task.contextId, fleet.keys.bob)).json()).toEqual({ erased: 0 });
  expect(await childrenOf(fleet, "brief", task)).toHaveLength(1);

  expect(await (await erase("keeper", task.contextId)).json()).toEqual({ erased: 1 });
  await expect(keeper.get(task)).rejects.toMatchObject({ code: -32001 });
  expect(await childrenOf(fleet, "brief", task)).toEqual([]);
  const traces = "SELECT text FROM log WHERE text LIKE ?1 UNION SELECT text FROM memory WHERE text LIKE ?1";
  expect(await sql("keeper", objectOf(task), traces, "%confidential%")).toEqual([]);
  expect(textOf(await keeper.get(other))).toBe("stays");
});

test("conversations that refer to each other are erased once", async () => {
  await keeper.send("same brief", { contextId: "mutual" });
  await fleet.agent("brief").send("same keeper", { contextId: "mutual" });
  expect(await (await erase("keeper", "mutual")).json()).toEqual({ erased: 2 });
  expect((await fleet.agent("brief").call("ListTasks", { contextId: "mutual" })).totalSize).toBe(0);
});

test("a conversation with an open task is not erased", async () => {
  const task = await keeper.send("ask");
  const refusal = await erase("keeper", task.contextId);
  expect([refusal.status, (await refusal.json()).error.message]).toEqual([
    400,
    expect.stringContaining(task.id),
  ]);
  expect(textOf(await keeper.answer(task, "yes"))).toBe("yes");
});

test("retention deletes ended tasks only, and only where it is set", async () => {
  const forgetful = fleet.agent("forgetful");
  const kept = await keeper.send("old");
  const waiting = await forgetful.send("ask");
  const earlier = await forgetful.send("old", { contextId: waiting.contextId });
  const ended = await forgetful.send("old", {
    contextId: `${waiting.contextId.slice(0, 3)}${"0".repeat(32)}`,
  });
  await expect.poll(() => forgetful.get(ended).then(stateOf, (error) => error.code)).toBe(-32001);
  expect(stateOf(await forgetful.get(earlier))).toBe("completed");
  expect([stateOf(await forgetful.get(waiting)), stateOf(await keeper.get(kept))]).toEqual([
    "input_required",
    "completed",
  ]);
});

test("a nearly full object refuses new work, serves the rest, and recovers once erased", async () => {
  const small = fleet.agent("small");
  const waiting = await small.send("ask");
  const { contextId } = waiting;
  const large = await small.send("x".repeat(300_000), { contextId });
  await expect(small.send("more", { contextId })).rejects.toThrow(/storageBytes/);
  expect(textOf(await small.get(large))).toHaveLength(300_000);
  expect(textOf(await small.answer(waiting, "yes"))).toBe("yes");
  await erase("small", contextId);
  expect(textOf(await small.send("more", { contextId }))).toBe("more");
});

test("a format from a later release is refused and left as it is", async () => {
  const task = await fleet.agent("brief").send("hello");
  await fleet.fetch(`${fleet.urlOf("brief")}/lab/${objectOf(task)}/format`, { method: "POST", body: "99" });
  await abort("brief", objectOf(task));
  await expect(fleet.agent("brief").get(task)).rejects.toThrow(/format 99/);
  await fleet.fetch(`${fleet.urlOf("brief")}/lab/${objectOf(task)}/format`, { method: "POST", body: "2" });
  expect(await fleet.agent("brief").get(task)).toEqual(task);
});

test("raising the shard count loses no task and no conversation", async () => {
  const contexts = Array.from({ length: 12 }, (_, n) => (n % 2 ? `chosen-${n}` : undefined));
  const before = await Promise.all(contexts.map((contextId) => keeper.send("first", { contextId })));
  const { totalSize } = await keeper.call("ListTasks");
  await fleet.restart({ workers: agents(32) });
  expect((await keeper.call("ListTasks")).totalSize).toBe(totalSize);
  for (const task of before) {
    expect(await keeper.get(task)).toEqual(task);
    expect(textOf(await keeper.send("turns", { contextId: task.contextId }))).toBe("2");
  }
  const after = await Promise.all(Array.from({ length: 40 }, () => keeper.send("new")));
  expect(after.some((task) => Number(objectOf(task).split("/")[1]) >= 8)).toBe(true);
});
