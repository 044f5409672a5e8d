import { textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import { failureOf, LATER, labWorker, questionOf, startLab, stateOf, usageOf } from "../../lab/lab.ts";

const main = new URL("../delegation/fixtures/tree.ts", import.meta.url);
const { fleet, recorder } = await startLab([
  labWorker("a", main, { agents: ["b"] }),
  labWorker("b", main, { agents: ["a", "c"] }),
  labWorker("c", main),
  labWorker("thrifty", main, {
    agents: ["b"],
    options: { budget: { steps: 20, tokens: 1000 }, access: "public" },
  }),
  labWorker("daily", main, { options: { dailyBudget: { steps: 3 } } }),
]);
const [a, thrifty] = ["a", "thrifty"].map((name) => fleet.agent(name));
const guarded = (flotilla) => ({ metadata: { flotilla } });

describe("budgets", () => {
  test("a task pauses when its steps run out, and goes on from there", async () => {
    const task = await thrifty.send("steps 30 /own");
    expect([questionOf(task).kind, recorder.at("/own").length]).toEqual(["budget", 20]);
    expect([textOf(await thrifty.answer(task, "approve")), recorder.at("/own").length]).toEqual([
      "worked",
      30,
    ]);
  });

  test("tokens and time count too, and a denial ends the task", async () => {
    const task = await thrifty.send("tokens 9");
    expect(usageOf(task).tokens).toBe(1200);
    expect(failureOf(await thrifty.answer(task, "deny")).code).toBe("budget_exhausted");
    const timed = await a.send("slowly", guarded({ budget: { timeMs: 10 } }));
    expect(questionOf(timed).action.arguments.measure).toBe("timeMs");
  });

  test("a request can tighten a budget and cannot loosen one", async () => {
    expect(usageOf(await thrifty.send("steps 30", guarded({ budget: { steps: 5 } }))).steps).toBe(5);
    expect(usageOf(await thrifty.send("steps 30", guarded({ budget: { steps: 500 } }))).steps).toBe(20);
  });

  test("parallel children cannot multiply it", async () => {
    const task = await thrifty.send("fan 4 b to c steps 20 /shared");
    expect(questionOf(task).kind).toBe("budget");
    await thrifty.answer(task, "deny");
    expect(recorder.at("/shared").length).toBeLessThanOrEqual(20 - 4);
  });

  test("a child that needs more than its share gets it from its parent, and usage adds up", async () => {
    const task = await thrifty.send("to b steps 16");
    expect([stateOf(task), usageOf(task).steps]).toEqual(["completed", 17]);
    expect(usageOf(await a.send("fan 3 b to c tokens 2"))).toMatchObject({ steps: 12, tokens: 2400 });
  });

  test("what abandoned descendants spent is not handed out again", async () => {
    const task = await a.send("abandon /abandoned", guarded({ budget: { tokens: 1000 } }));
    expect(stateOf(task)).not.toBe("failed");
    // Each may pass its share by the one step that it had begun.
    expect(recorder.at("/abandoned").length).toBeLessThan(30);
  });

  test("many background children each get enough to work with", async () => {
    await a.send("many");
    await recorder.seen("/many", 70 * 4);
  });

  test("a tree that is under its budget asks nobody, however the shares fell", async () => {
    recorder.on("/alongside", () => new Promise((resolve) => setTimeout(resolve, 500)));
    expect(textOf(await thrifty.send("alongside"))).toBe("worked");
    const task = await a.send("fan 30 b steps 21", guarded({ budget: { steps: 1000 } }));
    expect([stateOf(task), usageOf(task).steps]).toEqual(["completed", 660]);
  });

  test("a stranger cannot extend an agent's budget", async () => {
    const task = await fleet.agent("thrifty", { key: null }).send("steps 30");
    expect(failureOf(task).code).toBe("budget_exhausted");
  });

  test("a day's budget holds across tasks and callers, and no caller can lift it", async () => {
    expect(stateOf(await fleet.agent("daily").send("steps 3 /day"))).toBe("completed");
    const bob = fleet.agent("daily", { key: fleet.keys.bob });
    await fleet.agent("daily").send("steps 1 /day");
    const task = await bob.send("steps 1 /day");
    expect(questionOf(task).text).toContain("today's budget");
    await bob.answer(task, "approve", LATER);
    expect(failureOf(await bob.answer(await bob.send("steps 1 /day"), "deny")).code).toBe("budget_exhausted");
    expect([stateOf(await bob.get(task)), recorder.at("/day").length]).toEqual(["working", 3]);
  });
});
