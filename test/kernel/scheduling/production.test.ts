import { textOf } from "flotilla/testing";
import { expect, test } from "vitest";
import { labWorker, objectOf, startLab } from "../../lab/lab.ts";

const main = new URL("fixtures/production.ts", import.meta.url);
const { fleet, raw } = await startLab([
  labWorker("root", main, { agents: ["leaf"] }),
  labWorker("leaf", main),
]);
const root = fleet.agent("root");

test("a 10 MB file and a large memory fit production's rows", async () => {
  const part = { raw: Buffer.alloc(10 * 1024 * 1024, 7).toString("base64") };
  const { artifacts } = await root.get(await root.send([part], { historyLength: 0 }));
  expect(artifacts[0].parts[0].raw === part.raw).toBe(true);
  expect(textOf(await root.send("remember"))).toBe("1500000");
});

test("a page of 100 tasks binds few parameters", async () => {
  const { contextId } = await root.send("0");
  for (let n = 1; n < 101; n++) await root.send(String(n), { contextId });
  expect((await root.call("ListTasks", { contextId, pageSize: 100 })).tasks).toHaveLength(100);
});

test("an object and a Worker of different releases understand each other", async () => {
  const task = await root.send("hello");
  const context = { caller: { id: "alice" }, addedLater: true };
  const known = await raw("root", objectOf(task), {
    name: "GetTask",
    params: { id: task.id, addedLater: 1 },
    context,
  });
  expect(textOf(await known.json())).toBe("hello");
  const unknown = await raw("root", objectOf(task), { name: "AddedLater", params: {}, context });
  expect(await unknown.json()).toMatchObject({ code: "unavailable", retryable: true });
});

test("a fan wider than one invocation may call is finished by later ones, and can be erased", async () => {
  await fleet.restart({ settings: { CALLS_PER_INVOCATION: "30" } });
  const task = await root.send("fan 100");
  expect(await (await fleet.fetch(`/contexts/${task.contextId}`, { method: "DELETE" })).json()).toEqual({
    erased: 1,
  });
  expect(textOf(task)).toBe(Array.from({ length: 100 }, (_, n) => `n${n}`).join());
});

test("a stub that threw is replaced, unless its object is overloaded", async () => {
  await fleet.restart({ settings: { FAIL_STUBS: '{"retryable":true}' } });
  expect([textOf(await root.send("one")), textOf(await root.send("two"))]).toEqual(["one", "two"]);
  await fleet.restart({ settings: { FAIL_STUBS: '{"retryable":true,"overloaded":true}' } });
  await expect(root.send("three")).rejects.toMatchObject({ status: 503 });
});
