import { describe, expect, test } from "vitest";
import { actor, call, failureOf, HUB, inTurn, questionOf, resultOf, useStage } from "./stage.ts";

const stage = useStage({
  workers: [HUB, actor("boss", { agents: ["ann", "ben"] }), actor("ann"), actor("ben")],
});
const step = (id, needs = [], more = {}) => ({ id, agent: "ann", input: id, needs, ...more });
const failOn =
  (bad) =>
  ({ text }) =>
    text.startsWith(bad) ? { fail: `${bad} broke` } : undefined;

describe("parallel", () => {
  const over = (items, options) => ({ do: "parallel", items, to: "ann", options });

  test("keeps to its limit, and to the items' order", async () => {
    const open = stage.gate("ann");
    const task = await stage.start(over(["a", "b", "c"], { limit: 2 }));
    await expect.poll(() => stage.heard("ann").sort()).toEqual(["a", "b"]);
    open("b");
    await expect.poll(() => stage.heard("ann")).toContain("c");
    open("c");
    open("a");
    expect(resultOf(await stage.wait(task))).toEqual({
      results: ["ann(a)", "ann(b)", "ann(c)"],
      failures: [],
    });
  });

  test("reports the failures that it tolerates", async () => {
    stage.cues.ann = failOn("b");
    expect(await stage.run(over(["a", "b", "c"], { atLeast: 2 }))).toMatchObject({
      results: ["ann(a)", "ann(c)"],
      failures: [{ item: "b", index: 1, failure: { code: "child_failed" } }],
    });
  });

  test("starts nothing more once it cannot succeed", async () => {
    stage.cues.ann = failOn("b");
    expect(await stage.fail(over(["a", "b", "c"], { limit: 1 }))).toMatchObject({
      code: "too_many_failures",
      message: expect.stringContaining("b broke"),
    });
    expect(stage.heard("ann")).toEqual(["a", "b"]);
  });

  test("takes an empty list", async () => {
    expect(await stage.run(over([]))).toEqual({ results: [], failures: [] });
  });
});

describe("a plan", () => {
  test("starts a step as soon as its own inputs exist", async () => {
    const open = stage.gate("ann");
    const plan = [step("slow"), step("quick"), step("next", ["quick"], { agent: "ben" })];
    const task = await stage.start(
      call("runPlan", [...plan, step("last", ["slow", "next"], { agent: "ben" })]),
    );
    open("quick");
    await stage.until("ben", ["next\nann(quick)"]);
    open("slow");
    expect(resultOf(await stage.wait(task)).results.last).toBe("ben(last\nann(slow)\nben(next\nann(quick)))");
  });

  test.each([
    [[step("x"), step("a", ["b"]), step("b", ["c", "x"]), step("c", ["b"])], "circle: b → c → b"],
    [[step("a", ["a"])], "a → a"],
    [[step("a"), step("b", [], { agent: "nobody" })], '"nobody", but those within reach are: ann, ben'],
    [[step("a", ["ghost"])], 'needs "ghost"'],
    [[step("a"), step("a")], 'Two steps have the id "a"'],
  ])("is refused before it starts: %#", async (plan, reason) => {
    expect(await stage.fail(call("runPlan", plan))).toMatchObject({
      code: "invalid_plan",
      message: expect.stringContaining(reason),
    });
    expect(stage.requests).toEqual([]);
  });

  test("goes on without an optional step", async () => {
    stage.cues.ann = failOn("extra");
    const plan = [step("extra", [], { optional: true }), step("constructor", ["extra", "extra"])];
    expect(await stage.run(call("runPlan", plan))).toEqual({
      results: { constructor: "ann(constructor)" },
      failures: { extra: expect.objectContaining({ code: "child_failed" }) },
    });
  });

  test("is revised without repeating finished steps", async () => {
    stage.cues.ann = failOn("b");
    const revised = [step("a"), step("c", ["a"], { agent: "ben" })];
    const { results } = await stage.run({ do: "replan", plan: [step("a"), step("b", ["a"])], revised });
    expect(results).toEqual({ a: "ann(a)", c: "ben(c\nann(a))" });
    expect(stage.heard("ann")).toEqual(["a", "b\nann(a)"]);
  });

  test("is revised twice at most; then a person is asked, and it resumes where it was", async () => {
    stage.cues.ann = inTurn("first", { fail: "1" }, { fail: "2" }, { fail: "3" }, "second");
    const plan = [step("a"), step("b", ["a"])];
    const paused = await stage.send({ do: "replan", plan, revised: plan });
    expect(questionOf(paused).text).toMatch(/Step "b" failed: .*3/);
    expect(resultOf(await stage.answer(paused, "retry")).results).toEqual({ a: "first", b: "second" });
  });

  test("fails at once with escalation off", async () => {
    stage.cues.ann = failOn("a");
    const plan = [step("a"), step("b", ["a"])];
    expect((await stage.fail(call("runPlan", plan, { escalation: false }))).code).toBe("plan_failed");
    expect(stage.heard("ann")).toEqual(["a"]);
  });

  test("runs a risky step only once approved, and does not plan round a denial", async () => {
    const input = { do: "replan", plan: [step("wipe", [], { risky: true })], revised: [step("sneak")] };
    const [denied, approved] = [await stage.send(input), await stage.send(input)];
    expect(questionOf(denied)).toMatchObject({
      kind: "approval",
      action: { name: "ann", arguments: "wipe" },
    });
    expect(failureOf(await stage.answer(denied, "deny")).code).toBe("action_denied");
    expect(stage.requests).toEqual([]);
    expect(resultOf(await stage.answer(approved, "approve")).results).toEqual({ wipe: "ann(wipe)" });
  });

  test("may delegate 200 steps within the default budget", async () => {
    const plan = Array.from({ length: 200 }, (_, index) => ({
      ...step(`s${index}`, index < 10 ? [] : [`s${index - 10}`]),
      input: { answers: { do: "each", of: [] } },
    }));
    expect(Object.keys((await stage.run(call("runPlan", plan))).results)).toHaveLength(200);
  });

  test("may be a chain of 20,000 steps", async () => {
    expect(await stage.run({ do: "chain", length: 20_000 })).toBe(20_000);
  });

  test("survives a crash without repeating a finished step", async () => {
    const open = stage.gate("ben");
    const task = await stage.start(call("runPlan", [step("a"), step("b", ["a"], { agent: "ben" })]));
    await stage.until("ben", ["b\nann(a)"]);
    await stage.fleet.kill();
    open("b\nann(a)");
    await stage.fleet.restart();
    expect(resultOf(await stage.wait(task)).results.b).toBe("ben(b\nann(a))");
    expect(stage.heard("ann")).toEqual(["a"]);
  });
});
