// The two graph algorithms against the plain, slow way of getting the same answer.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findDeadlock } from "../../../src/agent/orchestration/board/deadlock.ts";
import { planFault } from "../../../src/agent/orchestration/plan-graph.ts";

const ids = ["0", "1", "2", "3", "4", "5"];
const edges = (minLength) => fc.tuple(...ids.map(() => fc.subarray(ids, { minLength, maxLength: 2 })));
const settings = { seed: 6, numRuns: 2000 };

function canFinish(isReady) {
  const finished = new Set();
  for (const _ of ids) for (const id of ids) if (isReady(id, finished)) finished.add(id);
  return finished;
}

test("a wait is called a deadlock exactly if no order of releases ends it", async () => {
  const seen = new Set();
  await fc.assert(
    fc.property(edges(1), edges(0), (holders, under) => {
      const free = canFinish((id, done) =>
        holders[id].some((holder) => under[holder].every((w) => done.has(w))),
      );
      const circle = findDeadlock({ holdersOf: (id) => holders[id], waitersUnder: (id) => under[id] }, "0");
      expect(circle.length === 0).toBe(free.has("0"));
      expect(circle.filter((id) => free.has(id))).toEqual([]);
      seen.add(free.has("0"));
    }),
    settings,
  );
  expect(seen.size).toBe(2);
});

test("a plan is refused exactly if it has a cycle, and the cycle shown is real", async () => {
  const seen = new Set();
  await fc.assert(
    fc.property(edges(0), (needs) => {
      const plan = ids.map((id) => ({ id, agent: "a", needs: needs[id] }));
      const fault = planFault(plan, ["a"], new Set());
      const finished = canFinish((id, done) => needs[id].every((need) => done.has(need)));
      expect(fault === undefined).toBe(finished.size === ids.length);
      const cycle = fault?.match(/\d/g) ?? [];
      expect(cycle.at(-1)).toBe(cycle[0]);
      for (const [index, id] of cycle.slice(1).entries()) expect(needs[cycle[index]]).toContain(id);
      seen.add(fault === undefined);
    }),
    settings,
  );
  expect(seen.size).toBe(2);
});
