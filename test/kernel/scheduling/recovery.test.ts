import { textOf } from "flotilla/testing";
import { expect, test } from "vitest";
import { childrenOf, failureOf, HANG, LATER, labWorker, objectOf, startLab, stateOf } from "../../lab/lab.ts";

const main = new URL("fixtures/recovery.ts", import.meta.url);
const { fleet, recorder, abort, raw, sql } = await startLab([
  labWorker("top", main, { agents: ["middle"] }),
  labWorker("middle", main, { agents: ["bottom"] }),
  labWorker("bottom", main),
]);
const top = fleet.agent("top");
const counts = (...paths) => paths.map((path) => recorder.at(path).length);

test("a task resumes with no request, also when killed again during recovery", async () => {
  recorder.script("/a2", HANG, HANG);
  const task = await top.send("three /a", LATER);
  await recorder.seen("/a2");
  await fleet.restart();
  await recorder.seen("/a2", 2);
  await fleet.restart();
  await recorder.seen("/a3");
  expect(textOf(await top.wait(task))).toBe("done");
  expect(counts("/a1", "/a2", "/a3")).toEqual([1, 3, 1]);
  const keysAt = (...paths) =>
    new Set(paths.flatMap(recorder.at).map(({ headers }) => headers["idempotency-key"]));
  expect([keysAt("/a2").size, keysAt("/a1", "/a2", "/a3").size]).toEqual([1, 3]);
});

test("branches that finished out of order keep their own results", async () => {
  recorder.on("/b-a", () => recorder.seen("/b-b").then(() => new Promise((done) => setTimeout(done, 300))));
  recorder.script("/b-last", HANG);
  const task = await top.send("branches /b-", LATER);
  await recorder.seen("/b-last");
  await abort("top", objectOf(task));
  expect(textOf(await top.wait(task))).toBe("a,b");
  expect(counts("/b-a", "/b-b", "/b-last")).toEqual([1, 1, 2]);
});

test("an artifact cut off mid-stream is replaced", async () => {
  recorder.script("/cut", HANG, "!");
  const task = await top.send("cut /cut", LATER);
  await recorder.seen("/cut");
  await abort("top", objectOf(task));
  const done = await top.wait(task);
  expect([done.artifacts.length, textOf(done).length, textOf(done).at(-1)]).toEqual([1, 600_001, "!"]);
});

test("a restart during a delegation starts no second child, and repeats none of its steps", async () => {
  recorder.script("/d2", HANG);
  const task = await top.send("relay relay three /d", LATER);
  await recorder.seen("/d2");
  await fleet.restart();
  expect(textOf(await top.wait(task))).toBe("done");
  expect(counts("/d1", "/d2", "/d3")).toEqual([1, 2, 1]);
  expect(await childrenOf(fleet, "middle", task)).toHaveLength(1);
  expect(await childrenOf(fleet, "bottom", task)).toHaveLength(1);
});

test("cancelling aborts the work in flight, two delegations down", async () => {
  recorder.on("/c1", () => HANG);
  const task = await top.send("relay relay three /c", LATER);
  await recorder.seen("/c1");
  expect(stateOf(await top.cancel(task))).toBe("canceled");
  await expect.poll(() => recorder.at("/c1")[0].aborted).toBe(true);
  expect((await childrenOf(fleet, "bottom", task)).map(stateOf)).toEqual(["canceled"]);
  expect(stateOf(await top.cancel(task))).toBe("canceled");
});

test("a cancellation reaches descendants that were unreachable until after a restart", async () => {
  const task = await top.send("relay relay park", LATER);
  await expect.poll(() => childrenOf(fleet, "bottom", task)).toHaveLength(1);
  await fleet.restart({ settings: { CALLS_PER_INVOCATION: "0" } });
  await top.cancel(task);
  expect((await childrenOf(fleet, "bottom", task)).map(stateOf)).toEqual(["working"]);
  await fleet.restart({ settings: { CALLS_PER_INVOCATION: undefined } });
  await expect.poll(async () => (await childrenOf(fleet, "bottom", task)).map(stateOf)).toEqual(["canceled"]);
});

test("while a child is unreachable, its time-out still fires and its answer is kept for it", async () => {
  const asking = await top.send("relay ask");
  const impatient = await top.send("impatient", LATER);
  await expect.poll(() => childrenOf(fleet, "middle", impatient)).toHaveLength(1);
  await fleet.restart({ settings: { CALLS_PER_INVOCATION: "0" } });
  // A late notification has the parent look at its child, in vain.
  const query = "SELECT text FROM log, tasks WHERE id = ? AND position >> 24 = n";
  const logged = async () => JSON.stringify(await sql("top", objectOf(asking), query, asking.id));
  const [step] = /[0-9a-f]{16}\.1/.exec(await logged());
  const wake = { name: "WakeTask", params: { id: asking.id, step }, context: { caller: { id: "alice" } } };
  await raw("top", objectOf(asking), wake);
  await expect.poll(logged).toContain("misses");
  await top.answer(asking, "yes", LATER);
  expect(failureOf(await top.wait(impatient)).code).toBe("child_timeout");
  await fleet.restart({ settings: { CALLS_PER_INVOCATION: undefined } });
  expect(textOf(await top.wait(asking))).toBe("yes");
});

test("cancel and completion have exactly one winner", async () => {
  for (let round = 0; round < 20; round++) {
    const gate = Promise.withResolvers();
    recorder.on(`/race${round}`, () => gate.promise);
    const task = await top.send(`race /race${round}`, LATER);
    await recorder.seen(`/race${round}`);
    setTimeout(gate.resolve, round % 5);
    const won = await top.cancel(task).then(stateOf, (error) => error.code);
    const end = await top.wait(task);
    expect([stateOf(end), end.artifacts?.length]).toEqual(
      won === -32002 ? ["completed", 1] : [won, undefined],
    );
  }
});

test("a task that keeps killing its object fails, and its neighbour finishes", async () => {
  const inShardZero = (n) => ({ contextId: `c0-${String(n).repeat(32)}`, ...LATER });
  const released = Promise.withResolvers();
  recorder.on("/neighbour", () => released.promise);
  const neighbour = await top.send("race /neighbour", inShardZero(1));
  recorder.on("/poison", () => abort("top", "alice/0").then(() => HANG));
  const poison = await top.send("race /poison", inShardZero(2));
  const state = () => top.get(poison).then(stateOf, () => "restarting");
  await expect.poll(state, { timeout: 80_000 }).toBe("failed");
  expect(failureOf(await top.get(poison)).code).toBe("crash_loop");
  released.resolve("fine");
  expect(textOf(await top.wait(neighbour))).toBe("fine");
});
