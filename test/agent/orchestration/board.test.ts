import { describe, expect, test } from "vitest";
import { post } from "../../../src/base/fleet/wire.ts";
import { actor, BOARD, call, failureOf, HUB, mark, ON_BOARD, resultOf, useStage } from "./stage.ts";

const stage = useStage({
  workers: [
    HUB,
    BOARD,
    actor("boss", { agents: ["ann", "solo"], bindings: ON_BOARD }),
    actor("ann", { agents: ["boss", "solo"], bindings: ON_BOARD }),
    actor("solo", { routable: { capacity: 1 }, bindings: ON_BOARD }),
    actor("plain"),
    actor("kiosk", { access: "public", bindings: ON_BOARD }),
  ],
});
const lock = (name, inside, options) => ({ do: "lock", name, inside, options });
const each = (...of) => ({ do: "each", of });
const all = (...of) => ({ do: "all", of });

describe("a lock", () => {
  test("has one holder across agents, and passes on in priority order with a rising token", async () => {
    const open = stage.gate("mark");
    const first = await stage.start(lock("door", mark("first")));
    await stage.until("mark", ["first"]);
    const usual = await stage.queue(lock("door", mark("usual")), "ann");
    const urgent = await stage.queue(lock("door", mark("urgent"), { priority: 1 }));
    expect(stage.heard("mark")).toEqual(["first"]);
    for (const text of ["usual", "urgent", "first"]) open(text);
    const ended = [await stage.wait(first), await stage.wait(urgent), await stage.wait(usual, "ann")];
    const [a, b, c] = ended.map((task) => resultOf(task).token);
    expect(stage.heard("mark")).toEqual(["first", "urgent", "usual"]);
    expect(a < b && b < c).toBe(true);
  });

  test("is private to the caller, times out, and is freed by a cancel", async () => {
    const open = stage.gate("mark");
    const holder = await stage.start(lock("gate", mark("held")));
    await stage.until("mark", ["held"]);
    const bob = stage.fleet.agent("boss", { key: stage.fleet.keys.bob });
    resultOf(await bob.send(lock("gate", each())));
    expect((await stage.fail(lock("gate", each(), { timeoutMs: 20 }))).code).toBe("wait_timeout");
    await stage.fleet.agent("boss").cancel(holder);
    await stage.run(lock("gate", each()));
    open("held");
  });

  test("is freed when its work throws", async () => {
    const failing = { do: "caught", of: lock("tap", { do: "delegate", to: "nobody", send: "x" }) };
    expect(await stage.run(each(failing, lock("tap", each(), { timeoutMs: 0 })))).toHaveLength(2);
  });

  test.each([
    ["finishes", each()],
    ["renews", { do: "renew" }],
  ])("expires, and its holder is told when it %s", async (name, then) => {
    const open = stage.gate("mark");
    const slow = await stage.start(lock(name, each(mark("slow"), then), { ttlMs: 100 }));
    await stage.until("mark", ["slow"]);
    await stage.run(lock(name, each()));
    open("slow");
    expect(failureOf(await stage.wait(slow)).code).toBe("lock_expired");
  });

  test("is kept past its time if nobody wants it", async () => {
    expect(
      (await stage.run(lock("idle", each(mark("a"), { do: "renew" }), { ttlMs: 1 }))).inside,
    ).toHaveLength(2);
  });

  test("names the missing board", async () => {
    expect(await stage.fail(lock("x", each()), "plain")).toMatchObject({
      code: "not_bound",
      next: expect.stringContaining("BOARD"),
    });
  });
});

describe("a circular wait", () => {
  test("on two locks ends with the lower priority giving way, though it waited first", async () => {
    const open = stage.gate("mark");
    const strong = await stage.start(
      lock("x", each(mark("strong"), lock("y", each(), { priority: 1 }))),
      "ann",
    );
    await stage.until("mark", ["strong"]);
    const weak = await stage.queue(lock("y", lock("x", each())));
    open("strong");
    expect(failureOf(await stage.wait(weak))).toMatchObject({
      code: "deadlock",
      message: expect.stringContaining('boss waits for lock "x"; ann waits for lock "y"'),
    });
    resultOf(await stage.wait(strong, "ann"));
  });

  test("on a lock that the task itself, or its parent, holds", async () => {
    expect((await stage.fail(lock("own", lock("own", each())))).code).toBe("deadlock");
    const failure = await stage.fail(lock("p", { do: "delegate", to: "ann", send: lock("p", each()) }));
    expect(failure.message).toContain('boss → ann waits for lock "p"');
  });

  test("on a lock and a full agent", async () => {
    const open = stage.gate("mark");
    const seated = await stage.start(
      call("route", each(mark("seated"), lock("z", each(), { priority: 1 })), { to: "solo" }),
    );
    await stage.until("mark", ["seated"]);
    const locked = await stage.queue(lock("z", call("route", "x", { to: "solo" })), "ann");
    open("seated");
    expect(failureOf(await stage.wait(locked, "ann")).code).toBe("deadlock");
    resultOf(await stage.wait(seated));
  });

  test("on two tasks", async () => {
    const open = stage.gate("ann");
    const one = await stage.start("wait", "ann");
    const other = await stage.queue(call("waitForTask", { agent: "ann", taskId: one.id }));
    open("wait", call("waitForTask", { agent: "boss", taskId: other.id }));
    expect(failureOf(await stage.wait(one, "ann")).code).toBe("deadlock");
    expect(resultOf(await stage.wait(other))).toMatchObject({
      id: one.id,
      status: { state: "TASK_STATE_FAILED" },
    });
  });

  test("is not seen where branches, or a parent and its child, merely take turns", async () => {
    const child = { do: "delegate", to: "ann", send: lock("turn", mark("child")) };
    const open = stage.gate("mark");
    const task = await stage.queue(all(lock("turn", mark("a")), lock("turn", mark("b")), child));
    for (const text of ["a", "b", "child"]) open(text);
    expect(resultOf(await stage.wait(task))).toHaveLength(3);
  });
});

describe("a blackboard", () => {
  const on =
    (name) =>
    (method, ...args) => ({ do: "board", name, method, args });

  test("refuses a write that has not seen the last", async () => {
    const board = on("versions");
    await stage.run(board("write", "plan", "one"));
    expect((await stage.fail(board("write", "plan", "blind"))).code).toBe("version_conflict");
    await stage.run(board("write", "plan", { step: 2 }, { version: 1 }));
    expect((await stage.fail(board("write", "plan", "stale", { version: 1, priority: 9 }))).code).toBe(
      "version_conflict",
    );
    expect(await stage.run(board("read", "plan"), "ann")).toEqual({
      name: "plan",
      owner: "boss",
      version: 2,
      value: { step: 2 },
    });
  });

  test("lets only the owner write, until it hands over or is outranked", async () => {
    const board = on("owners");
    await stage.run(board("write", "s", 1, { priority: 1 }));
    expect((await stage.fail(board("write", "s", 2, { version: 1, priority: 1 }), "ann")).code).toBe(
      "not_owner",
    );
    await stage.run(board("write", "s", 2, { version: 1, priority: 2 }), "ann");
    expect((await stage.fail(board("write", "s", 3, { version: 2, priority: 1 }))).code).toBe("not_owner");
    await stage.run(board("write", "s", 3, { version: 2, owner: "boss" }), "ann");
    await stage.run(board("write", "s", 4, { version: 3 }));
    expect(await stage.run(board("list"))).toEqual([{ name: "s", owner: "boss", version: 4 }]);
  });

  test("loses none of many updates at once", async () => {
    const append = (item) => ({ do: "append", name: "many", item });
    await Promise.all(
      ["boss", "ann", "solo"].map((name, i) =>
        stage.run(all(...[0, 1, 2, 3].map((n) => append(i * 4 + n))), name),
      ),
    );
    const { value } = await stage.run(on("many")("read", "list"));
    expect(value.sort((a, b) => a - b)).toEqual([...Array(12).keys()]);
  });

  test("is shared within a tree, by name within a caller, and never between callers", async () => {
    const write = (name) => on(name)("write", "secret", "alice's");
    const read = (name) => on(name)("read", "secret");
    const [, child] = await stage.run(
      each(write(), { do: "delegate", to: "ann", send: read() }, write("named")),
    );
    expect(child.result.value).toBe("alice's");
    expect(await stage.run(read())).toEqual({ name: "secret", version: 0 });
    const bob = stage.fleet.agent("boss", { key: stage.fleet.keys.bob });
    expect(resultOf(await bob.send(read("named"))).version).toBe(0);
  });

  test("is not shared between strangers, even by name", async () => {
    const stranger = stage.fleet.agent("kiosk", { key: null });
    const [write, read] = [on("lobby")("write", "s", "mine"), on("lobby")("read", "s")];
    expect(resultOf(await stranger.send(each(write, read)))[1].value).toBe("mine");
    expect(resultOf(await stranger.send(read)).version).toBe(0);
  });

  test("refuses a section over its size", async () => {
    expect((await stage.fail(on("big")("write", "s", "é".repeat(500_000)))).code).toBe("limit_exceeded");
  });
});

test("locks, their line and sections outlast a crash", async () => {
  const open = stage.gate("mark");
  const append = (item) => ({ do: "append", name: "crash", item });
  const holder = await stage.start(lock("crash", each(append(1), mark("held"), append(2))));
  await stage.until("mark", ["held"]);
  const waiter = await stage.queue(lock("crash", append(3)), "ann");
  await stage.fleet.kill();
  open("held");
  await stage.fleet.restart();
  expect(resultOf(await stage.wait(waiter, "ann")).inside.value).toEqual([1, 2, 3]);
  resultOf(await stage.wait(holder));
});

describe("calls that arrive late or twice", () => {
  const ask = async (name, params) => {
    const { BOARD } = await stage.fleet.env("boss");
    return (await post(BOARD, JSON.stringify({ name, params, context: { caller: { id: "carol" } } }))).json();
  };
  const from = (taskId) => ({ agent: "boss", taskId, step: "s" });

  test("a claim from a task that has ended holds nothing", async () => {
    const claim = {
      kind: "lock",
      wants: [{ name: "late", capacity: 1 }],
      priority: 0,
      ttlMs: 1e6,
      holding: [],
    };
    await ask("Forget", { taskId: "ended" });
    await ask("Claim", { ...claim, id: "late", from: from("ended") });
    expect(await ask("Claim", { ...claim, id: "next", from: from("open") })).toHaveProperty("grant");
  });

  test("a repeated write neither conflicts with itself nor undoes a later one", async () => {
    const write = (id, version) =>
      ask("Write", { id, version, from: from("open"), board: "b", name: "s", json: `"${id}"`, priority: 0 });
    await write("first", 0);
    await write("second", 1);
    expect((await write("first", 0)).version).toBe(1);
    expect(await ask("Read", { board: "b", name: "s" })).toMatchObject({ version: 2, value: "second" });
  });

  test("a section is removed when its time is up", async () => {
    const section = { board: "brief", name: "s" };
    await ask("Write", {
      ...section,
      id: "w",
      version: 0,
      from: from("open"),
      json: "1",
      priority: 0,
      ttlMs: 50,
    });
    await expect.poll(() => ask("Read", section)).toEqual({ name: "s", version: 0 });
  });
});

test("the board has no public face", async () => {
  const body = JSON.stringify({ name: "List", params: { board: "x" }, context: { caller: { id: "alice" } } });
  expect((await fetch(stage.fleet.urlOf("board"), { method: "POST", body })).status).toBe(404);
});
