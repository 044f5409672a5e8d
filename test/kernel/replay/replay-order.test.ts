import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ReplayOrder } from "../../../src/kernel/replay/replay-order.ts";
import { Journal } from "../../../src/kernel/tasks/journal.ts";

const ticks = { next: () => new Promise((resolve) => setImmediate(resolve)) };

/** Branches that each take steps one after another. `picks` says whose step finished next. */
function logOf(lengths, picks) {
  const journal = new Journal();
  const taken = lengths.map(() => 0);
  const start = (branch) =>
    journal.apply({ type: "step", step: `${branch}.${taken[branch]}`, kind: "step", name: "s", at: 1 });
  const finished = [];
  for (const branch of lengths.keys()) start(branch);
  for (const pick of picks) {
    const open = [...lengths.keys()].filter((branch) => taken[branch] < lengths[branch]);
    if (open.length === 0) break;
    const branch = open[pick % open.length];
    finished.push(`${branch}.${taken[branch]++}`);
    journal.apply({ type: "result", step: finished.at(-1), timeMs: 0, at: 1 });
    if (taken[branch] < lengths[branch]) start(branch);
  }
  return { journal, finished };
}

function replay(journal, lengths, delays) {
  const seen = { delivered: [], mismatches: [] };
  const order = new ReplayOrder(journal, ticks, {
    onMismatch: (held) => seen.mismatches.push(held),
    onCaughtUp: () => Object.assign(seen, { whenLive: seen.delivered.length }),
    onQuiet() {},
  });
  for (const [branch, length] of lengths.entries()) {
    void (async () => {
      for (let step = 0; step < length; step++) {
        for (let turn = 0; turn < delays[branch]; turn++) await undefined;
        const key = `${branch}.${step}`;
        await new Promise((deliver) => order.request({ key, kind: "step", name: "s", deliver }));
        seen.delivered.push(key);
      }
    })();
  }
  return { order, seen };
}

const lengths = fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 5 });
const picks = fc.array(fc.nat(), { maxLength: 20 });
const delays = fc.array(fc.nat(5), { minLength: 5, maxLength: 5 });

test("results come back in the log's order, however the branches are timed and wherever the log ends", async () => {
  const property = fc.asyncProperty(lengths, picks, delays, async (lengths, picks, delays) => {
    const { journal, finished } = logOf(lengths, picks);
    const { order, seen } = replay(journal, lengths, delays);
    await order.caughtUp;
    await ticks.next();
    order.close();
    expect([seen.delivered, seen.mismatches, order.mismatch()]).toEqual([finished, [], undefined]);
  });
  await fc.assert(property, { seed: 14, numRuns: 300 });
});

test("a run that leaves out a logged step never goes live, and the step is named", async () => {
  const property = fc.asyncProperty(lengths, picks, delays, async (lengths, picks, delays) => {
    const { journal } = logOf(lengths, picks);
    const { order, seen } = replay(journal, lengths.with(-1, 0), delays);
    for (let tick = 0; tick < 50; tick++) await ticks.next();
    order.close();
    expect([seen.whenLive, order.mismatch()?.logged]).toEqual([undefined, 'step "s"']);
  });
  await fc.assert(property, { seed: 14, numRuns: 100 });
});
