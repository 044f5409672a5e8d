import { expect, test } from "vitest";
import { LATER, labWorker, startLab } from "../../lab/lab.ts";

const { fleet, recorder, sql } = await startLab([
  labWorker("front", new URL("fixtures/files.ts", import.meta.url)),
]);
const front = fleet.agent("front");

test("reading stores nothing in a shard that holds no task", async () => {
  await front.send("echo", { contextId: `c0-${"a".repeat(32)}` });
  await front.call("ListTasks");
  await fleet.fetch("/dead-letters");
  await fleet.fetch(`/contexts/c5-${"a".repeat(32)}`, { method: "DELETE" });
  await expect(front.get({ id: `t6-${"a".repeat(32)}` })).rejects.toMatchObject({ code: -32001 });
  expect(await fleet.objects("front")).toEqual([{ name: "alice/0" }]);
  const tables = (shard) => sql("front", `alice/${shard}`, "SELECT name FROM sqlite_master");
  const used = await Promise.all(
    Array.from({ length: 8 }, async (_, shard) => (await tables(shard)).length > 0),
  );
  expect(used).toEqual([true, ...Array(7).fill(false)]);
});

test("more tasks than one alarm takes all wake, though the clock stands still", async () => {
  const until = Date.now() + 9000;
  for (let n = 0; n < 250; n += 10) {
    const contextIds = Array.from({ length: 10 }, (_, m) => `c0-${String(n + m).padStart(32, "0")}`);
    await Promise.all(contextIds.map((contextId) => front.send(`sleep ${until}`, { contextId, ...LATER })));
  }
  await recorder.seen("/woke", 250);
});
