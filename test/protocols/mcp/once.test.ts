import { startFleet } from "flotilla/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { answerOf, mcpRequest, textIn } from "./support.ts";

/** A handler that fetches a gate's URL stays there until the test opens it. */
const gates = new Map();
function gate() {
  const url = `https://gate.test/${gates.size}`;
  const [reached, opened] = [Promise.withResolvers(), Promise.withResolvers()];
  gates.set(url, () => {
    reached.resolve();
    return opened.promise;
  });
  return { url, reached: reached.promise, open: opened.resolve };
}

let fleet;
const db = async () => (await fleet.env("till")).DB;
beforeAll(async () => {
  fleet = await startFleet({
    workers: [
      {
        name: "till",
        kind: "tools",
        main: new URL("fixtures/till.ts", import.meta.url),
        bindings: { d1Databases: ["DB"] },
      },
    ],
    outbound: async ({ url }) => {
      await gates.get(url)();
      return new Response();
    },
  });
  await (await db()).exec("CREATE TABLE payments (id TEXT, cents INTEGER CHECK (cents > 0))");
});
afterAll(() => fleet?.stop());

async function call(name, args, idempotencyKey, key = fleet.keys.alice) {
  const params = { name, arguments: args, _meta: { "flotilla/idempotencyKey": idempotencyKey } };
  return (await answerOf(await fetch(`${fleet.url}/mcp`, mcpRequest("tools/call", params, { key })))).result;
}
const receipt = async (...args) => (await call("pay", ...args)).structuredContent.receipt;
const paid = async (order) =>
  (await db()).prepare("SELECT count(*) AS n FROM payments WHERE id = ?").bind(order).first("n");

test("twenty calls at once under one key pay once, and all get that result", async () => {
  const receipts = await Promise.all(Array.from({ length: 20 }, () => receipt({ order: "a" }, "a")));
  expect([new Set(receipts).size, await paid("a")]).toEqual([1, 1]);
});

test("another key, no key and another caller each pay again", async () => {
  const order = { order: "b" };
  const receipts = [
    await receipt(order, "b1"),
    await receipt(order, "b2"),
    await receipt(order, undefined),
    await receipt(order, undefined),
    await receipt(order, "b1", fleet.keys.bob),
  ];
  expect([new Set(receipts).size, await paid("b")]).toEqual([5, 5]);
});

test("a key with other arguments is refused, but not with the same ones in another order", async () => {
  const first = await receipt({ order: "c", cents: 5 }, "c");
  expect(await receipt({ cents: 5, order: "c" }, "c")).toBe(first);
  expect(textIn(await call("pay", { order: "c", cents: 6 }, "c"))).toMatch(
    /already used with other arguments/,
  );
  expect(await paid("c")).toBe(1);
});

test("a write that fails, or a result that does not fit, uses up no key and pays nothing", async () => {
  expect(textIn(await call("pay", { order: "d", cents: -1 }, "d"))).toMatch(/CHECK/);
  await expect.poll(() => fleet.logs.join("\n")).toMatch(/tool_failed.*till\/pay/s);
  expect(textIn(await call("pay", { order: "bad-receipt" }, "d"))).toMatch(/output schema: receipt/);
  await receipt({ order: "d" }, "d");
  expect([await paid("d"), await paid("bad-receipt")]).toEqual([1, 0]);
});

test("a throw after the commit does not hide that it happened", async () => {
  expect(await receipt({ order: "late-throw" }, "e")).toBe(await receipt({ order: "late-throw" }, "e"));
  expect(await paid("late-throw")).toBe(1);
});

test.each(["overtaken", "guarded"])(
  "an attempt that its twin overtakes gets the twin's result: %s",
  async (order) => {
    const { url, reached, open } = gate();
    const slow = receipt({ order, before: url }, order);
    await reached;
    gates.set(url, () => {});
    const quick = await receipt({ order, before: url }, order);
    open();
    expect([await slow, await paid(order)]).toEqual([quick, 1]);
  },
);

test("killed just before the commit and just after it, each call still pays once", async () => {
  const [before, after] = [gate(), gate()];
  const calls = [
    [{ order: "early", before: before.url }, "early"],
    [{ order: "late", after: after.url }, "late"],
  ];
  const cutOff = Promise.allSettled(calls.map((args) => receipt(...args)));
  await Promise.all([before.reached, after.reached]);
  await fleet.restart();
  expect((await cutOff).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  expect([await paid("early"), await paid("late")]).toEqual([0, 1]);
  before.open();
  after.open();
  for (const args of calls) await receipt(...args);
  expect([await paid("early"), await paid("late")]).toEqual([1, 1]);
});

test("a handler's key is stable, and differs by caller", async () => {
  const keyOf = async (key) => (await call("whoami", {}, "k", key)).structuredContent.idempotencyKey;
  expect(await keyOf()).toBe(await keyOf());
  expect(await keyOf(fleet.keys.bob)).not.toBe(await keyOf());
});

test("mistakes are named", async () => {
  expect(textIn(await call("careless"))).toMatch(/deduplicate: \{ d1/);
  expect(textIn(await call("unbound"))).toMatch(/NONE, which is not bound/);
  for (const key of ["", 7, "k".repeat(257)])
    expect(textIn(await call("whoami", {}, key))).toMatch(/idempotencyKey/);
});
