// Local workerd does not count binding calls, so these bindings do.
import { expect, test } from "vitest";
import { describeGaps } from "../../../src/kernel/trace/format.ts";
import { readTrace } from "../../../src/kernel/trace/tree.ts";

/** `linksOf(agent, taskId)` gives a task's children, or throws for an agent that is down. */
async function read(names, linksOf) {
  let calls = 0;
  const binding = (agent) => ({
    async fetch(_, { body }) {
      calls++;
      const spans = JSON.parse(body).params.ids.flatMap((taskId) => [
        { agent, taskId, kind: "task" },
        { agent, taskId, kind: "delegate", links: linksOf(agent, taskId) },
      ]);
      return Response.json({ spans });
    },
  });
  const env = Object.fromEntries(names.map((name) => [`AGENT_${name.toUpperCase()}`, binding(name)]));
  const trace = await readTrace(env, { id: "alice" }, names[0], "root");
  return { trace, calls };
}

test("1,200 children take three calls", async () => {
  const children = Array.from({ length: 1200 }, (_, index) => ({ agent: "b", taskId: `t${index}` }));
  const { trace, calls } = await read(["a", "b"], (agent) => (agent === "a" ? children : []));
  expect([trace.totals.tasks, calls]).toEqual([1201, 4]);
});

test("a tree that needs more calls than production allows says what it left out", async () => {
  const names = Array.from({ length: 40 }, (_, index) => `a${index}`);
  const children = names.map((agent) => ({ agent, taskId: "child" }));
  const { trace, calls } = await read(names, (_, taskId) => (taskId === "root" ? children : []));
  expect([calls, trace.totals.tasks]).toEqual([28, 28]);
  expect(describeGaps(trace)).toBe("13 tasks left out: the tree is too large to read at once.");
});

test("an agent that is down, an outside agent and a repeated link do not spoil the rest", async () => {
  const { trace } = await read(["a", "b", "down"], (agent) => {
    if (agent === "down") throw new Error("down");
    return ["a", "b", "down", "outside"].map((agent) => ({ agent, taskId: "root" }));
  });
  expect(trace.totals.tasks).toBe(2);
  expect(trace.missing).toEqual([{ agent: "down", taskId: "root", reason: "unavailable" }]);
});
