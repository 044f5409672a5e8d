import { scriptedModel, textOf } from "flotilla/testing";
import { afterAll, describe, expect, test, vi } from "vitest";
import {
  failureOf,
  LATER,
  labWorker,
  objectOf,
  questionOf,
  startLab,
  stateOf,
  usageOf,
} from "../../lab/lab.ts";

const main = new URL("fixtures/deploys.ts", import.meta.url);
const model = await scriptedModel();
model.respond(({ messages }) => messages[0].text);
afterAll(() => model.close());

const BOARD = new URL("../../agent/orchestration/fixtures/board/wrangler.toml", import.meta.url);
const withBoard = { serviceBindings: { BOARD: { name: "flotilla-board", entrypoint: "Fleet" } } };
/** `lonely` begins with no sibling and no model. */
const workers = (isNew) => [
  labWorker("front", main, { agents: ["helper"], vars: model.vars, bindings: isNew ? withBoard : {} }),
  labWorker("lonely", main, isNew ? { agents: ["helper"], vars: model.vars } : {}),
  labWorker("helper", main),
  BOARD,
];
const { fleet, recorder, sql } = await startLab(workers(false), { checkReplays: false });
const deploy = (CODE) =>
  fleet.restart({ workers: [...workers(CODE === "new"), { kind: "hub" }], settings: { CODE } });
const front = fleet.agent("front");

const heldOf = (task) => task.metadata.flotilla.held;
const isOver = (task) => !["working", "submitted", "input_required"].includes(stateOf(task));
const effectsOf = (task) =>
  recorder.requests.flatMap(({ path }) => (path.includes(task.id) ? path.split("/")[2] : []));

/** Answers whatever is asked, until `done`. Gives the task and the questions that it met. */
async function answerUntil(client, task, done) {
  const asked = [];
  for (;;) {
    const current = await client.wait(task, (now) => done(now) || questionOf(now) !== undefined);
    if (done(current)) return { task: current, asked };
    const { text, kind } = questionOf(current);
    asked.push(text);
    await client.answer(current, kind === "approval" ? "approve" : "teal", LATER).catch((error) => {
      // A replay may have replaced the question meanwhile.
      if (error.code !== -32004) throw error;
      asked.pop();
    });
  }
}

const GOES_ON = {
  prompt: "Summarize the ticket/Write a reply",
  template: "Greet ann/Greet bob",
  message: "old words",
  timestamp: "done",
  ask: "teal",
  sameAction: "true",
  sameId: "true",
  bindings: "0 rules",
  board: "routed",
  slow: "work",
  progressRemoved: "receipt",
  progressAdded: "receipt",
  artifactAdded: "receipt\nmade at\ncover",
  patched: "old,receipt",
};
const ASKS_AGAIN = { bareApproval: "Refund order 1?", otherAction: "Refund?" };
const IS_HELD = {
  renamed: 'The log has step "charge", and the code asks for step "pay".',
  inserted: 'The log has step "charge", and the code asks for step "audit".',
  removed: expect.stringMatching(/^The log has step "charge", and the code asks for (ask|sleep|delegate) /),
  rejects: expect.stringContaining("and the code asks for no step there."),
  reordered: 'The log has step "balance", and the code asks for that step with other arguments.',
  data: 'The log has delegate "helper", and the code asks for that step with other arguments.',
  promptInserted: expect.stringContaining('model "generate"'),
  templateSwapped: expect.stringContaining("nothing says which is which"),
};

const cases = Object.keys({ ...GOES_ON, ...ASKS_AGAIN, ...IS_HELD }).flatMap((edit) =>
  ["question", "sleep", "child"].flatMap((park) =>
    edit === "bindings" && park === "child" ? [] : { edit, park },
  ),
);
const clientOf = ({ edit }) => fleet.agent(edit === "bindings" ? "lonely" : "front");
const among = (edits) => cases.filter(({ edit }) => edit in edits);

async function isAsleep(each, task) {
  const query = "SELECT wake FROM tasks WHERE id = ? AND wake > 0 AND state = 1";
  return (
    (await sql(each.edit === "bindings" ? "lonely" : "front", objectOf(task), query, task.id)).length > 0
  );
}

async function park(each) {
  const client = clientOf(each);
  each.task = await client.send(`edit ${each.edit} ${each.park}`, LATER);
  const asksFirst = /^(ask|same|bare|other)/.test(each.edit);
  if (asksFirst) await answerUntil(client, await client.wait(each.task), (now) => now.history.length > 2);
  if (each.park === "sleep") await vi.waitUntil(() => isAsleep(each, each.task), 30_000);
  else await client.wait(each.task, (now) => questionOf(now)?.text === "Go on?");
}

const over = await front.send("over");
const pendingApproval = await front.send("edit bareApproval question");
await Promise.all(cases.filter((each) => each.park !== "sleep").map(park));
await Promise.all(cases.filter((each) => each.park === "sleep").map(park));
await deploy("new");
await Promise.all(
  cases.map(async (each) =>
    Object.assign(each, await answerUntil(clientOf(each), each.task, (now) => isOver(now) || heldOf(now))),
  ),
);

describe("after a deploy", () => {
  test.each(among(GOES_ON))("$edit, parked on a $park, goes on", ({ edit, task, asked }) => {
    expect([stateOf(task), textOf(task)]).toEqual(["completed", GOES_ON[edit]]);
    expect(asked.filter((text) => text !== "Go on?")).toEqual([]);
    expect(new Set(effectsOf(task)).size).toBe(effectsOf(task).length);
  });

  test.each(among(ASKS_AGAIN))("$edit, parked on a $park, is asked again once", ({ edit, task, asked }) => {
    expect([textOf(task), effectsOf(task)]).toEqual(["pay", ["pay"]]);
    expect(asked.filter((text) => text !== "Go on?")).toEqual([ASKS_AGAIN[edit]]);
  });

  test("a yes to the old approval approves nothing new", async () => {
    const again = await front.answer(pendingApproval, "approve");
    expect(questionOf(again).text).toBe("Refund order 1?");
    const { task } = await answerUntil(front, await front.answer(again, "deny"), isOver);
    expect([textOf(task), effectsOf(task)]).toEqual(["not paid", []]);
  });

  test.each(among(IS_HELD))("$edit, parked on a $park, is held", ({ edit, task }) => {
    expect([stateOf(task), heldOf(task).message]).toEqual(["working", IS_HELD[edit]]);
    expect(effectsOf(task).filter((name) => name !== "charge")).toEqual([]);
  });

  test("a new task takes the patched path", async () => {
    expect(textOf((await answerUntil(front, await front.send("edit patched question"), isOver)).task)).toBe(
      "audit,receipt",
    );
  });

  test("a parent waits for a held child, past its time-out", async () => {
    await front.answer(over, "yes", LATER);
    await new Promise((resolve) => setTimeout(resolve, 8000));
    expect(stateOf(await front.get(over))).toBe("working");
  });
});

test("a rollback resumes every held task with no request, and repeats no effect", async () => {
  const logged = fleet.logs.length;
  await deploy("old");
  // Nothing is sent to the agents until they have said, in their own time, that a task goes on.
  await expect.poll(() => fleet.logs.slice(logged).join()).toContain("task_released");
  for (const { task: before, edit } of among(IS_HELD)) {
    const { task } = await answerUntil(front, before, isOver);
    expect([edit, textOf(task), heldOf(task)]).toEqual([
      edit,
      edit === "reordered" ? "ann's bob's" : "done",
      undefined,
    ]);
    expect(effectsOf(task).length).toBeLessThanOrEqual(1);
  }
  expect(textOf(await front.wait(over))).toBe("done");
});

test("a repeated name that nothing tells apart is refused when it first happens", async () => {
  expect(failureOf(await front.send("repeats"))).toMatchObject({
    code: "repeated_step",
    next: expect.stringContaining("{ input }"),
  });
});

describe("a long life stays cheap", () => {
  const storedBy = async (task) => {
    const query =
      "SELECT count(*) rows, sum(length(text)) length FROM log, tasks WHERE id = ? AND position >> 24 = n";
    return (await sql("front", objectOf(task), query, task.id))[0];
  };

  test("a conversation's later turns store no more than its first", async () => {
    const first = await front.send("talk");
    let last;
    for (let turn = 1; turn < 60; turn++) last = await front.send("talk", { contextId: first.contextId });
    expect(textOf(last)).toBe("118");
    expect((await storedBy(last)).length).toBeLessThan((await storedBy(first)).length + 20);
  });

  test("polls are folded, and lose no count, no event and no result", async () => {
    const taskPushNotificationConfig = { url: `${recorder.url}/polled` };
    const task = await front.send("poll 600", { taskPushNotificationConfig });
    expect((await storedBy(task)).rows).toBeLessThan(40);
    const done = await front.answer(task, "yes");
    expect([textOf(done), usageOf(done).tokens]).toEqual(["600 false", 1200]);
    await expect
      .poll(() =>
        recorder
          .at("/polled")
          .map(({ body }) => body)
          .join(),
      )
      .toMatch(/INPUT_REQUIRED.*COMPLETED/);
  });
});
