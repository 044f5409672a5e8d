import { scriptedModel, startFleet, textOf } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { labWorker, objectOf } from "../../lab/lab.ts";

const main = new URL("fixtures/forgetting.ts", import.meta.url);
const model = await scriptedModel();
const bindings = { serviceBindings: { BOARD: { name: "flotilla-board", entrypoint: "Fleet" } } };
const fleet = await startFleet({
  workers: [
    labWorker("front", main, { agents: ["back"], options: { retentionDays: 1 }, bindings }),
    labWorker("back", main, { bindings }),
    labWorker("listener", main, { vars: { LISTENS: "yes" } }),
    new URL("../../agent/orchestration/fixtures/board/wrangler.toml", import.meta.url),
    { kind: "hub", main: new URL("fixtures/hub.ts", import.meta.url) },
  ],
  settings: model.vars,
});
afterAll(() => Promise.all([fleet.stop(), model.close()]));
const front = fleet.agent("front");

const toShard = (task, action, body) =>
  fleet.fetch(`/lab/${objectOf(task)}/${action}`, { method: "POST", body: JSON.stringify(body) });
const erase = async ({ contextId }) => {
  const response = await fleet.fetch(`/contexts/${contextId}`, { method: "DELETE" });
  return { status: response.status, ...(await response.json()) };
};
const tasksOf = async (agent) => (await fleet.agent(agent).call("ListTasks")).tasks;

/** Has retention take the task, without the day's wait. */
async function expire(task) {
  await toShard(task, "sql", ["UPDATE tasks SET updated = 1 WHERE id = ?", task.id]);
  await toShard(task, "abort");
  await expect(front.get(task)).rejects.toMatchObject({ code: -32001 });
}

async function holds(task, word) {
  const query =
    "SELECT 1 FROM (SELECT text FROM log UNION ALL SELECT text FROM memory UNION ALL SELECT text FROM large) WHERE instr(text, ?)";
  return (await (await toShard(task, "sql", [query, word])).json()).length > 0;
}

test.each([
  ["short", ""],
  ["summarized", "and so on ".repeat(150)],
  ["large", "and so on ".repeat(20_000)],
])(
  "what a deleted task said leaves the model's history, and the rest stays: %s",
  async (contextId, padding) => {
    model.respond(({ system, messages }) =>
      system.startsWith("Summarize") ? messages[0].text.match(/\w+-word/g).join(" ") : "Noted.",
    );
    const first = await front.send(`chat first-word ${padding}`, { contextId });
    await front.send(`chat second-word ${padding}`, { contextId });
    await front.send("chat third-word", { contextId });
    expect(JSON.stringify(model.requests.at(-1).messages)).toContain("first-word");

    await expire(first);
    expect(await holds(first, "first-word")).toBe(false);
    model.script();
    await front.send("chat fourth-word", { contextId });
    expect(
      model.requests
        .at(-1)
        .messages.map(({ text }) => text)
        .join(" ")
        .match(/\w+-word/g),
    ).toEqual(["second-word", "third-word", "fourth-word"]);
    await erase(first);
    expect(await holds(first, "-word")).toBe(false);
  },
);

test("erasing reaches a sibling's copy after the parent has expired", async () => {
  const task = await front.send("relay private");
  await expire(task);
  expect(await tasksOf("back")).toHaveLength(1);
  expect([await erase(task), await tasksOf("back")]).toEqual([{ status: 200, erased: 0 }, []]);
});

test.each([false, true])(
  "erasing reaches the tasks that an event started; publisher expired: %s",
  async (expired) => {
    const task = await front.send("announce private");
    await fleet.agent("listener").wait((await tasksOf("listener"))[0]);
    if (expired) await expire(task);
    await expect.poll(() => erase(task)).toMatchObject({ status: 200 });
    expect(await tasksOf("listener")).toEqual([]);
  },
);

test("a subscriber's task that is still open is pending, and is erased once it ends, across a restart", async () => {
  const task = await front.send("announce ask");
  const listener = fleet.agent("listener");
  const asking = await listener.wait((await tasksOf("listener"))[0]);
  expect(await erase(task)).toMatchObject({ status: 202, erased: 1, pending: expect.any(Number) });
  await fleet.restart();
  await listener.answer(asking, "yes");
  await expect.poll(() => tasksOf("listener")).toEqual([]);
});

test("erasing takes the blackboard of the conversation's tree", async () => {
  const task = await front.send("relay post private");
  expect(textOf(await front.send(`peek ${task.id}`))).toBe("private");
  await expect.poll(() => erase(task)).toMatchObject({ status: 200 });
  expect(textOf(await front.send(`peek ${task.id}`))).toBe("nothing");
});
