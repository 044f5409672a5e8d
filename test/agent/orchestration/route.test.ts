import { describe, expect, test } from "vitest";
import {
  actor,
  BOARD,
  call,
  failureOf,
  HUB,
  inTurn,
  ON_BOARD,
  questionOf,
  resultOf,
  skill,
  useStage,
} from "./stage.ts";

const agents = ["ace", "ann", "ben", "poet", "solo"];
const worker = (name, routable, ...tags) =>
  actor(name, { routable, skills: [skill("invoices", "Settles invoices.", ...tags)] });
const stage = useStage({
  workers: [
    HUB,
    BOARD,
    actor("boss", { agents, bindings: ON_BOARD }),
    actor("plain", {
      agents,
      remote: true,
    }),
    worker("far", { priority: 9 }, "billing"),
    worker("ace", { priority: 5, capacity: 1 }, "billing"),
    worker("ann", { capacity: 2 }, "billing", "pair"),
    worker("ben", { capacity: 2 }, "billing", "pair"),
    actor("poet", { description: "Translates poems. 翻译诗歌", skills: [skill("verse", "Rhymes.", "Art")] }),
    actor("solo", { routable: { capacity: 1 } }),
  ],
});
const route = (text, options) => call("route", text, { backoffMs: 1, ...options });

describe("finding", () => {
  test.each([
    [{ skill: "Invoices" }, ["ace", "ann", "ben"]],
    [{ tag: "art" }, ["poet"]],
    [{ tag: "pair", skill: "invoices" }, ["ann", "ben"]],
    [{ text: "I need a translator for this poem" }, ["poet"]],
    [{ text: "请帮我翻译" }, ["poet"]],
    [{ text: "the and of" }, []],
    [{ tag: "bill" }, []],
  ])("%j", async (query, names) => {
    expect((await stage.run(call("findAgents", query))).map(({ name }) => name)).toEqual(names);
  });

  test("the first matching rule decides, then the default, then the cards' words", async () => {
    const rules = [
      { when: { regexp: "rhyme" }, to: "poet" },
      { when: { regexp: "rhyme|alone" }, to: "solo" },
    ];
    expect(await stage.run(route("rhyme", { rules, to: "ann" }))).toBe("poet(rhyme)");
    expect(await stage.run(route("other", { rules, to: "ann" }))).toBe("ann(other)");
    expect(await stage.run(route("a poem", { rules }))).toBe("poet(a poem)");
    expect(await stage.run(call("chooseAgents", "a poem", { rules }))).toEqual([]);
  });

  test("no capable agent is an error that lists those there are", async () => {
    expect(await stage.fail(route("xyzzy"))).toMatchObject({
      code: "no_capable_agent",
      message: expect.stringContaining("ace, ann, ben, poet, solo"),
    });
  });

  test.each([{ retries: -1 }, { retries: 1.5 }, { priority: "high" }, { agents: { ace: { capacity: 0 } } }])(
    "%j is refused before anything is sent",
    async (options) => {
      expect((await stage.fail(route("x", { to: "ace", ...options }))).code).toBe("invalid_params");
      expect(stage.requests).toEqual([]);
    },
  );
});

describe.each(["boss", "plain"])("load, routed by %s", (router) => {
  test("the highest priority fills first, then the least loaded, and the rest waits", async () => {
    const open = stage.gate("ace", "ann", "ben");
    const texts = ["1", "2", "3", "4", "5", "6"];
    const task = await stage.queue(
      { do: "all", of: texts.map((text) => route(text, { to: { tag: "billing" } })) },
      router,
    );
    const loads = () => ["ace", "ann", "ben"].map((name) => stage.heard(name).length);
    await expect.poll(loads).toEqual([1, 2, 2]);
    open(stage.heard("ben")[0]);
    await expect.poll(loads).toEqual([1, 2, 3]);
    for (const text of texts) open(text);
    expect(resultOf(await stage.wait(task, router))).toHaveLength(6);
  });

  test("another task's work counts", async () => {
    const open = stage.gate("ann");
    const first = await stage.start(route("first", { to: { tag: "pair" } }), router);
    await stage.until("ann", ["first"]);
    expect(await stage.run(route("second", { to: { tag: "pair" } }), router)).toBe("ben(second)");
    open("first");
    resultOf(await stage.wait(first, router));
  });
});

test("when all are full, tasks go in priority order, and a canceled one gives up its place", async () => {
  const open = stage.gate("solo");
  const running = await stage.start(route("running", { to: "solo" }));
  await stage.until("solo", ["running"]);
  const waiting = {};
  for (const [text, priority] of Object.entries({ low: -1, usual: 0, gone: 9, later: 0, high: 5 })) {
    waiting[text] = await stage.queue(route(text, { to: "solo", priority }));
    open(text);
  }
  await stage.fleet.agent("boss").cancel(waiting.gone);
  await stage.fleet.agent("boss").cancel(running);
  resultOf(await stage.wait(waiting.low));
  expect(stage.heard("solo")).toEqual(["running", "high", "usual", "later", "low"]);
  open("running");
});

describe("failure", () => {
  test("a retry that succeeds ends it", async () => {
    stage.cues.poet = inTurn({ fail: "blip" }, { fail: "blip" }, "fine");
    expect(await stage.run(route("x", { to: "poet" }))).toBe("fine");
  });

  test("three retries, then another agent, then a person, who can have it tried again", async () => {
    stage.cues = { ann: () => ({ fail: "ann broke" }), ben: () => ({ fail: "ben broke" }) };
    const paused = await stage.send(route("x", { to: { tag: "pair" } }), "plain");
    expect(stage.requests.map(({ name }) => name).join(" ")).toBe("ann ann ann ann ben ben ben ben");
    expect(questionOf(paused)).toMatchObject({
      options: ["retry", "stop"],
      text: expect.stringMatching(/ann broke.*ben broke/s),
    });
    stage.cues = {};
    expect(resultOf(await stage.answer(paused, "Retry.", "plain"))).toBe("ann(x)");
  });

  test("with no answer it stops", async () => {
    stage.cues.poet = () => ({ fail: "no ink" });
    const task = await stage.send(route("x", { to: "poet", retries: 0, escalation: { timeoutMs: 50 } }));
    const ended = await stage.fleet.agent("boss").wait(task, failureOf);
    expect(failureOf(ended)).toMatchObject({
      code: "route_failed",
      message: expect.stringContaining("no ink"),
    });
  });

  test("a rejection is reassigned at once, and troubles no person", async () => {
    stage.cues = { ann: () => ({ reject: "not mine" }), ben: () => ({ reject: "nor mine" }) };
    expect((await stage.fail(route("x", { to: { tag: "pair" } }))).code).toBe("child_rejected");
    expect(stage.requests.map(({ name }) => name)).toEqual(["ann", "ben"]);
  });

  test("what a person denied is neither retried nor reassigned", async () => {
    stage.cues.ann = () => call("requireApproval", "Pay?");
    const ended = await stage.answer(await stage.send(route("x", { to: { tag: "pair" } })), "deny");
    expect(failureOf(ended)).toMatchObject({ code: "child_failed", origin: "action_denied" });
    expect(stage.requests).toHaveLength(1);
  });

  test("nor is what a person stopped further down", async () => {
    stage.cues.ann = () =>
      call("vote", "?", { voters: [{ answers: "a" }, { answers: "b" }], options: ["a", "b"] });
    const ended = await stage.answer(await stage.send(route("x", { to: { tag: "pair" } })), "stop");
    expect(failureOf(ended)).toMatchObject({ code: "child_failed", origin: "escalation_stopped" });
    expect(stage.requests).toHaveLength(1);
  });

  test("an agent that has just failed is passed over, whatever its priority", async () => {
    stage.cues.ace = () => ({ fail: "down" });
    const billing = { to: { tag: "billing" }, retries: 0 };
    expect(await stage.run(route("one", billing))).toBe("ann(one)");
    expect(await stage.run(route("two", billing))).toBe("ann(two)");
    expect(stage.heard("ace")).toEqual(["one"]);
  });
});

test("an outside agent is found by its card, and ranked by it", async () => {
  await stage.fleet.restart({
    settings: { FAR_URL: stage.fleet.urlOf("far"), FAR_KEY: stage.fleet.keys.bob },
  });
  expect(await stage.run(route("x", { to: { tag: "billing" } }), "plain")).toBe("far(x)");
  const demoted = { to: { tag: "billing" }, agents: { far: { priority: -1 } } };
  expect(await stage.run(route("x", demoted), "plain")).toBe("ace(x)");
});
