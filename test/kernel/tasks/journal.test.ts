import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Journal } from "../../../src/kernel/tasks/journal.ts";
import { foldPolls } from "../../../src/kernel/tasks/polls.ts";

const moves = fc.array(
  fc.record({
    step: fc.constantFrom("a", "b", "c"),
    move: fc.constantFrom("turn", "turn", "turn", "saved", "wake", "spent", "attributes"),
    amount: fc.nat(50),
  }),
  { maxLength: 80, size: "max" },
);

/** Steps that start and wait in turn, and do other things in between. */
function entriesOf(moves) {
  const running = new Set();
  return moves.map(({ step, move, amount }, at) => {
    const rest = {
      saved: { value: amount },
      wake: { value: amount % 2 ? amount : undefined },
      spent: { tokens: amount, reserved: amount % 7 > 0 },
      attributes: { attributes: { [amount % 3]: amount } },
    }[move];
    if (rest) return { type: move, step, at, ...rest };
    if (running.delete(step)) return { type: "wait", step, at, until: amount, timeMs: amount };
    running.add(step);
    return { type: "step", step, at, kind: "step", name: step };
  });
}

function journalOf(entries) {
  const journal = new Journal();
  for (const entry of entries) journal.apply(entry);
  return journal;
}

function stateOf({ steps, script, usage, spendsUnreserved }) {
  const records = [...steps]
    .sort()
    .map(([key, { executing, interruptions, startedAt, wait, woken, wokenWith, saved, tokens }]) => ({
      ...{ key, executing, interruptions, startedAt, woken, wokenWith, tokens },
      ...{ until: wait?.until, saved: saved?.value },
    }));
  return { records, script, usage, spendsUnreserved };
}

test("usage is the sum of what was logged, and each step has one place in the order", () => {
  const property = fc.property(moves, (moves) => {
    const entries = entriesOf(moves);
    const sum = (field) => entries.reduce((total, entry) => total + (entry[field] ?? 0), 0);
    const started = [...new Set(entries.flatMap(({ type, step }) => (type === "step" ? step : [])))];
    const { usage, script } = journalOf(entries);
    expect(usage).toEqual({ steps: started.length, tokens: sum("tokens"), timeMs: sum("timeMs") });
    expect(script.map(({ step }) => step)).toEqual(started);
  });
  fc.assert(property, { seed: 14, numRuns: 500 });
});

test("folding polls, from any point on, leaves the same journal in a bounded number of entries", () => {
  const property = fc.property(moves, fc.nat(20), (moves, from) => {
    const entries = entriesOf(moves);
    const folded = foldPolls(structuredClone(entries.slice(from)));
    expect(stateOf(journalOf([...entries.slice(0, from), ...folded]))).toEqual(stateOf(journalOf(entries)));
    expect(folded.length).toBeLessThanOrEqual(3 * 9);
  });
  fc.assert(property, { seed: 14, numRuns: 2000 });
});
