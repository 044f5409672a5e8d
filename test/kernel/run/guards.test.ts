import { dataOf, textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import {
  childrenOf,
  failureOf,
  HANG,
  LATER,
  labAgent,
  questionOf,
  startLab,
  stateOf,
  usageOf,
} from "../../lab/lab.ts";

const scripts = `{
  to: (task, agent, ...words) => task.delegate(agent, words.join(" ")),
  fan: async (task, count, agent, ...words) =>
    (await Promise.all(Array.from({ length: +count }, () => task.delegate(agent, words.join(" "))))).length,
  async steps(task, count, path) {
    for (let n = 0; n < +count; n++) await task.step("work", (step) => path && hit(step, path));
    return "worked";
  },
  async tokens(task, count) {
    for (let n = 0; n < +count; n++) await task.step("think", (step) => step.spend(400));
    return "thought";
  },
  async slowly(task) {
    for (const n of [1, 2]) await task.step("think", () => scheduler.wait(30));
  },
  async pay(task, path, timeoutMs) {
    const approved = await task.approve("Pay 5?", { action: { name: "pay" }, timeoutMs: timeoutMs && +timeoutMs });
    return approved ? task.step("pay", (step) => hit(step, path)) : "not paid";
  },
  ask: (task) => task.ask("Colour?"),
  answering: (task, ...words) => task.delegate("b", words.join(" "), { onQuestion: () => "approve" }),
  impatient: (task, path) => task.delegate("b", "steps 1 " + path, { timeoutMs: 1500 }),
  async background(task) {
    const child = await task.children.start("b", "ask");
    const asked = await task.children.settle(child);
    await task.children.answer(child, "teal");
    const other = await task.children.start("b", "ask");
    await task.children.start("b", "ask");
    return [asked.question.text, (await task.children.follow(child)).text, (await task.children.cancel(other)).state];
  },
  async draft(task) {
    await task.step("write", async (step) => {
      if (step.attempt > 1) return;
      await task.stream(["wrong ", "half"]);
      throw new Error("cut");
    }, { backoffMs: 1 });
    return "right";
  },
  async spendAndWait(task, path) {
    await task.step("think", (step) => hit(step, path).then(() => step.spend(100)));
    await task.sleep(1e9);
  },
  async abandon(task, path) {
    for (let n = 0; n < 30; n++) {
      await task.delegate("b", "to c spendAndWait " + path, { timeoutMs: 150 }).catch(() => {});
    }
  },
  async many(task) {
    for (let n = 0; n < 70; n++) await task.children.start("b", "steps 4 /many");
    await task.ask("Done?");
  },
  async alongside(task) {
    const child = task.delegate("b", "steps 1 /alongside");
    for (let n = 0; n < 15; n++) await task.step("work", () => {});
    return child;
  },
  who: (task) => ({ caller: task.caller.id, chain: task.chain }),
}`;
const { fleet, recorder } = await startLab([
  labAgent("a", scripts, { agents: ["b"] }),
  labAgent("b", scripts, { agents: ["a", "c"] }),
  labAgent("c", scripts),
  labAgent("thrifty", scripts, {
    agents: ["b"],
    options: "{ budget: { steps: 20, tokens: 1000 }, access: 'public' }",
  }),
  labAgent("daily", scripts, { options: "{ dailyBudget: { steps: 3 } }" }),
]);
const [a, thrifty] = ["a", "thrifty"].map((name) => fleet.agent(name));
const guarded = (flotilla) => ({ metadata: { flotilla } });

describe("delegation", () => {
  test("the caller and the chain follow the work", async () => {
    expect(dataOf(await a.send("to b to c who"))).toEqual({ caller: "alice", chain: ["a", "b"] });
  });

  test("only a bound agent can be reached", async () => {
    expect(failureOf(await a.send("to c who")).code).toBe("not_bound");
  });

  test.each([
    ["approve", "ok", 1],
    ["deny", "not paid", 0],
  ])("a grandchild's approval comes up to the root: %s", async (answer, result, payments) => {
    const task = await a.send(`answering to c pay /${answer}`);
    expect(questionOf(task)).toMatchObject({ kind: "approval", text: "Pay 5?", action: { name: "pay" } });
    expect([textOf(await a.answer(task, answer)), recorder.at(`/${answer}`).length]).toEqual([
      result,
      payments,
    ]);
  });

  test("a parent may answer a child's ordinary question", async () => {
    expect(textOf(await a.send("answering ask"))).toBe("approve");
  });

  test("a parent stops asking once the child's question is settled without it", async () => {
    const task = await a.send("to b ask");
    await fleet.agent("b").answer((await childrenOf(fleet, "b", task))[0], "direct");
    expect(textOf(await a.wait(task, (current) => stateOf(current) === "completed"))).toBe("direct");
    const expiring = await a.send("to b pay /never 500");
    expect(textOf(await a.wait(expiring, (current) => stateOf(current) === "completed"))).toBe("not paid");
  });

  test("what a child's failed attempt streamed is not part of its answer", async () => {
    expect((await a.send("to b draft")).artifacts[0].parts).toEqual([{ text: "right" }]);
  });

  test("a child that is too slow is canceled", async () => {
    recorder.on("/stuck", () => HANG);
    const task = await a.send("impatient /stuck");
    expect(failureOf(task).code).toBe("child_timeout");
    expect((await childrenOf(fleet, "b", task)).map(stateOf)).toEqual(["canceled"]);
  });

  test("children run in the background, and none outlives its parent", async () => {
    const task = await a.send("background");
    expect(dataOf(task)).toEqual(["Colour?", "teal", "TASK_STATE_CANCELED"]);
    const states = async () => (await childrenOf(fleet, "b", task)).map(stateOf).sort();
    await expect.poll(states).toEqual(["canceled", "canceled", "completed"]);
  });
});

describe("loops", () => {
  test("re-entry is refused with the chain", async () => {
    expect(failureOf(await a.send("to b to a who"))).toMatchObject({
      origin: "loop_detected",
      message: expect.stringContaining("a -> b -> a"),
    });
  });

  test("five hops are allowed and six are not, counting those outside the fleet", async () => {
    const outside = (length) => guarded({ chain: Array.from({ length }, (_, n) => `x${n}@example.com`) });
    expect(stateOf(await a.send("to b to c who", outside(3)))).toBe("completed");
    expect(failureOf(await a.send("to b to c who", outside(4))).origin).toBe("depth_exceeded");
  });

  test("guards that make no sense are ignored", async () => {
    const task = await a.send("who", guarded({ chain: "a", deadline: "now", budget: { steps: -1 } }));
    expect(dataOf(task).chain).toEqual([]);
  });
});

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
