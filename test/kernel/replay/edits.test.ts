import { dataOf } from "flotilla/testing";
import pLimit from "p-limit";
import { expect, test } from "vitest";
import { LATER, labWorker, questionOf, startLab, stateOf } from "../../lab/lab.ts";
import { flatten, programsOf } from "./fixtures/programs.ts";

const FIRST_SEED = Number(process.env.EDITS_SEED ?? 1);
const PROGRAMS = 150;

const main = new URL("fixtures/interpreter.ts", import.meta.url);
const { fleet, recorder } = await startLab(
  [labWorker("front", main, { agents: ["helper"] }), labWorker("helper", main)],
  {
    checkReplays: false,
  },
);
const front = fleet.agent("front");
const limit = pLimit(25);
const isHeld = (task) => task.metadata.flotilla.held !== undefined;
const isOver = (task) => ["completed", "failed"].includes(stateOf(task));

/** Answers each question with the id that its text ends in, until `done`. */
async function answerUntil(task, done) {
  for (;;) {
    const current = await front.wait(task, (now) => done(now) || questionOf(now) !== undefined);
    if (done(current)) return current;
    const { kind, text } = questionOf(current);
    await front
      .answer(current, kind === "approval" ? "approve" : text.split(" ").at(-1), LATER)
      .catch((error) => {
        if (error.code !== -32004) throw error;
      });
  }
}

function expectRight(task, program, about) {
  const ops = flatten(program).filter(({ id }) => id);
  expect(dataOf(task)?.results, about).toEqual(ops.map(({ id }) => [id, id]));
  const names = task.artifacts.flatMap(({ name }) => name ?? []);
  expect(names, about).toEqual([...new Set(names)]);
  expect(names, about).toEqual(
    expect.arrayContaining(ops.flatMap(({ kind, id }) => (kind === "artifact" ? id : []))),
  );
}

test(`${PROGRAMS} programs, each edited while it waits, end right or are held until a rollback`, async () => {
  const all = (items, work) => Promise.all(items.map((item) => limit(() => work(item))));
  const seeds = Array.from({ length: PROGRAMS }, (_, index) => FIRST_SEED + index);
  const cases = await all(seeds, async (seed) => {
    const task = await answerUntil(
      await front.send(`run ${seed}`, LATER),
      (now) => questionOf(now)?.text === "Park?",
    );
    const programs = programsOf(seed);
    return { ...programs, task, about: `seed ${seed}: ${JSON.stringify(programs)}` };
  });

  await fleet.restart({ settings: { CODE: "edited" } });
  await all(cases, async (each) => {
    each.task = await answerUntil(each.task, (now) => isOver(now) || isHeld(now));
  });
  const held = cases.filter(({ task }) => isHeld(task));
  for (const { task, edited, about } of cases) if (!isHeld(task)) expectRight(task, edited, about);
  // Only a step's name is more than wording.
  const renames = ({ old, edited }) =>
    flatten(old).some((op, at) => op.kind === "step" && op.text !== flatten(edited)[at].text);
  expect(
    held.filter((each) => /^reword(All)?$/.test(each.edit) && !renames(each)).map(({ about }) => about),
  ).toEqual([]);
  expect([held.length > 20, held.length < PROGRAMS - 50]).toEqual([true, true]);

  await fleet.restart({ settings: { CODE: "old" } });
  await all(held, async ({ task, old, about }) => expectRight(await answerUntil(task, isOver), old, about));
  const effects = recorder.requests.map(({ path }) => path);
  expect(effects.length).toBe(new Set(effects).size);
}, 180_000);
