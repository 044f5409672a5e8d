import { startFleet } from "flotilla/testing";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";

const agent = (name, body, agents = []) => ({
  name,
  agents,
  source: `import { defineAgent } from "flotilla";
    let runs = 0;
    export const { worker, Fleet, Tasks } = defineAgent({
      name: "${name}", description: "A test agent.", async run(task) { ${body} },
    });
    export default worker;`,
});

const FICKLE = agent("fickle", 'return task.step("try " + runs++, () => "done");');
const PARENT = agent("parent", 'return task.delegate("fickle", "go");', ["fickle"]);
const till = (step, question) =>
  agent(
    "till",
    `await task.step("${step}", async () => (await fetch("https://bank.example")).text());
     return task.ask("${question}");`,
  );

test("a task that does not repeat itself fails the call that sees it end, or else `stop`", async () => {
  const fleet = await startFleet({ workers: [FICKLE, PARENT] });
  onTestFinished(() => fleet.stop());
  await expect(fleet.agent("fickle").send("go")).rejects.toMatchObject({
    code: "replay_differs",
    message: expect.stringMatching(/"fickle".*has step "try 0".*asks for step "try 1"/),
  });
  await fleet.agent("parent").send("go");
  await expect(fleet.stop()).rejects.toThrow(/^The agent "fickle"[^\n]*"try 2"[^\n]*$/);
});

test("`checkReplays: false` runs a task only once", async () => {
  await using fleet = await startFleet({ workers: [FICKLE], checkReplays: false });
  await fleet.agent().send("go");
  expect(JSON.stringify(await fleet.agent().log(await fleet.agent().send("go")))).toContain("try 1");
});

test("a log brings its conversation, which counts towards the size of a page of open tasks", async () => {
  const body = `if (task.text.length > 9) return "Noted.";
    const turns = await task.conversation();
    await task.step("after " + turns[0].content.text.length, () => 1);
    return task.ask("More?");`;
  await using fleet = await startFleet({
    workers: [agent("chat", body)],
    settings: { ROLES: "alice:operator" },
  });
  const { contextId } = await fleet.agent().send("x".repeat(900_000));
  const waiting = [];
  for (let turn = 0; turn < 8; turn++) waiting.push(await fleet.agent().send("next", { contextId }));
  await fleet.replay("chat", await fleet.agent().log(waiting[0]));

  const pages = [];
  for (const object of await fleet.miniflare.listDurableObjectIds("Tasks", "flotilla-chat")) {
    for (let after = 0; after !== undefined; after = pages.at(-1).next) {
      pages.push(await (await fleet.fetch(`/logs/open/${object}?after=${after}`)).json());
    }
  }
  expect(pages.map(({ tasks }) => tasks.length).filter(Boolean)).toEqual([5, 3]);
});

let fleet;
let log;
let charges = 0;

beforeAll(async () => {
  // The answer is large enough to be stored apart from the log.
  const outbound = () => new Response(String(++charges).repeat(300_000));
  fleet = await startFleet({ workers: [till("charge", "Receipt?")], outbound });
  log = JSON.parse(JSON.stringify(await fleet.agent().log(await fleet.agent().send("go"))));
});
afterAll(() => fleet.stop());

test("a kept log is whole, fits reworded code and not a renamed step, and has no effects", async () => {
  expect(JSON.stringify(log)).toContain("1".repeat(300_000));
  await fleet.restart({ workers: [till("charge", "Would you like a receipt?")] });
  await fleet.replay("till", log);
  await fleet.restart({ workers: [till("pay", "Receipt?")] });
  await expect(fleet.replay("till", log)).rejects.toThrow(
    'The log does not fit the code of "till". The log has step "charge", and the code asks for step "pay".',
  );
  expect(charges).toBe(1);
  await expect(fleet.replay("till", { entries: [] })).rejects.toThrow("not a task's log");
});

test("a log is its owner's locally, and an operator's once deployed, where nothing is rehearsed", async () => {
  const task = await fleet.agent().send("go");
  await expect(fleet.agent("till", { key: fleet.keys.bob }).log(task)).rejects.toMatchObject({ status: 404 });
  await fleet.restart({ local: false });
  await expect(fleet.agent().log(task)).rejects.toMatchObject({ status: 403 });
  await fleet.restart({ settings: { ROLES: "alice:operator" } });
  await expect(fleet.replay("till", await fleet.agent().log(task))).rejects.toMatchObject({ status: 404 });
});
