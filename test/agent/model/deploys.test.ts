import { scriptedModel, textOf } from "flotilla/testing";
import { afterAll, expect, test, vi } from "vitest";
import { LATER, labWorker, questionOf, startLab, stateOf } from "../../lab/lab.ts";
import { call, fixture, resultsIn } from "./support.ts";

const PARKS = {
  question: call("ask_user", { question: "Go on?" }),
  sleep: call("nap"),
  child: call("helper__helper", { message: "child" }),
};

/** It looks, waits, refunds, and answers with the first and last results and all that it was sent. */
const model = await scriptedModel();
model.respond((request) => {
  const opening = request.messages[0].text;
  const results = resultsIn(request);
  const { system, tools } = request;
  const [park] = /question|sleep|child/.exec(opening);
  return (
    [call("look"), PARKS[park], call("refund")][results.length] ?? {
      json: { results, system, tools, opening },
    }
  );
});
afterAll(() => model.close());

const { fleet, recorder } = await startLab([
  labWorker("front", fixture("changing"), {
    agents: ["helper"],
    tools: ["till"],
    skills: true,
    vars: model.vars,
  }),
  labWorker("helper", fixture("changing"), { skills: true }),
  { name: "till", kind: "tools", main: fixture("till") },
]);
const front = fleet.agent("front");
const effectsOf = ({ id }) =>
  recorder.requests.flatMap(({ path }) => (path.startsWith(`/${id}`) ? path.split("/")[2] : []));

/** Says yes to everything until `done`, and notes each question. */
async function goOn(each, done) {
  for (;;) {
    each.task = await front.wait(each.task, (now) => done(now) || questionOf(now) !== undefined);
    if (done(each.task)) return;
    each.asked.push(questionOf(each.task).text);
    await front.answer(each.task, "approve", LATER);
  }
}

const plain = ["look", "refund"];
const hasTool = (name) => ({ tools: expect.arrayContaining([name]) });
const lacksTool = (name) => ({ tools: expect.not.arrayContaining([name]) });
const ASK_REFUND = "Run refund with {}?";
const EXPECTED = {
  "add-hooks": { effects: ["look"], results: ["look", expect.anything(), "The call was denied: no refunds"] },
  "remove-hooks": { results: ["seen", expect.anything(), "refund"] },
  "add-server": hasTool("till__pay"),
  "remove-server": lacksTool("till__pay"),
  "add-tool": hasTool("extra"),
  "remove-tool": lacksTool("extra"),
  "add-skill": hasTool("load_skill"),
  "remove-skill": { ...lacksTool("load_skill"), opening: expect.stringContaining("Refund in full.") },
  "add-rule": { asked: [ASK_REFUND] },
  "remove-rule": {},
  "add-instructions": { system: "Work slowly." },
  "remove-instructions": { system: "Work." },
  "add-limit": {},
};
const start = async (text) => ({ task: await front.send(text, LATER), asked: [] });
const cases = await Promise.all(
  Object.keys(EXPECTED).flatMap((edit) =>
    Object.keys(PARKS).map(async (park) => ({ edit, park, ...(await start(`${edit} ${park} please`)) })),
  ),
);
const [approving, napping] = [await start("remove-rule question"), await start("remove-nap sleep")];
const isNapping = ({ id }) => recorder.at(`/nap/${id}`).length > 0;
await Promise.all(
  [...cases, { ...napping, park: "sleep" }].map(async (each) => {
    if (each.park !== "sleep") await goOn(each, (now) => questionOf(now)?.text === "Go on?");
    else if (each.edit === "remove-rule")
      await goOn(each, (now) => !questionOf(now) && each.asked.length === 2);
    if (each.park === "sleep") await vi.waitUntil(() => isNapping(each.task), 30_000);
    each.asked = [];
  }),
);
await goOn(approving, questionOf);
await fleet.restart({ settings: { CODE: "new" } });
const isOver = (task) => ["completed", "failed"].includes(stateOf(task)) || task.metadata.flotilla.held;
await Promise.all([...cases, napping].map((each) => goOn(each, isOver)));

test.each(cases)("$edit, parked on a $park, goes on under the new rules", ({ edit, task, asked }) => {
  expect(stateOf(task), JSON.stringify(task.status)).toBe("completed");
  const seen = {
    ...JSON.parse(textOf(task)),
    effects: effectsOf(task),
    asked: asked.filter((text) => text !== "Go on?"),
  };
  expect(seen).toMatchObject({ effects: plain, asked: [], ...EXPECTED[edit] });
  expect(seen.results[1]).toMatch(/^(approve|rested|The task \S+ is completed)/);
});

test("a person's no stands, although the rule that asked them has gone", async () => {
  approving.task = await front.answer(approving.task, "deny");
  await goOn(approving, isOver);
  expect(JSON.parse(textOf(approving.task)).results[0]).toContain("action_denied");
  expect(effectsOf(approving.task)).toEqual(["refund"]);
});

test("the model is told that a call may have run, if its tool is removed meanwhile", () => {
  expect(JSON.parse(textOf(napping.task)).results[1]).toContain("may have had its effect");
});
