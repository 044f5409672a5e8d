import { dataOf, textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import { childrenOf, failureOf, HANG, labWorker, questionOf, startLab, stateOf } from "../../lab/lab.ts";

const main = new URL("fixtures/tree.ts", import.meta.url);
const { fleet, recorder } = await startLab([
  labWorker("a", main, { agents: ["b"] }),
  labWorker("b", main, { agents: ["a", "c"] }),
  labWorker("c", main),
]);
const a = fleet.agent("a");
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
