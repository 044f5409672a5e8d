import { scriptedModel, startFleet, textOf } from "flotilla/testing";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { call, fixture, last, questionOf, resultsIn, startWorld } from "./support.ts";

const model = await scriptedModel();
const world = await startWorld();
const bound = {
  top: ["middle", "clerk", "adder"],
  middle: ["top", "bottom"],
  bottom: [],
  clerk: [],
  adder: [],
};
const fleet = await startFleet({
  workers: [
    ...Object.entries(bound).map(([name, agents]) => ({
      name,
      agents,
      main: fixture("chain"),
      vars: { NAME: name },
    })),
    { kind: "hub" },
  ],
  settings: { ...model.vars, WORLD: world.url },
});
const top = fleet.agent("top");
afterAll(() => Promise.all([fleet.stop(), model.close(), world.close()]));
beforeEach(() => world.hits.splice(0));

const clerk = (message: string, more = {}) => call("clerk__file", { message, ...more });
const taskIdIn = (request) => /The task (\S+)/.exec(resultsIn(request)[0])[1];
const onTask =
  (name: string, more = {}) =>
  (request) =>
    call(name, { taskId: taskIdIn(request), ...more });

describe("agents as tools", () => {
  test("each skill is a tool, and only the child's answer comes back", async () => {
    model.script(clerk("stamp"), "Done.");
    expect(textOf(await top.send("Go."))).toBe("Done.");
    expect(model.requests[0].tools.filter((name) => name.includes("__"))).toEqual([
      "adder__work",
      "clerk__file",
      expect.stringMatching(/^clerk__look_up_\w{8}$/),
      "middle__work",
    ]);
    expect(last(model.requests[1])).toMatch(/^The task \S+ is completed. Its answer:\ndid \/stamp$/);
  });

  test("the child's conversation is its own, and a task id goes on with it in a later request", async () => {
    model.script(clerk("first"), "A.", (request) => clerk("history", { taskId: taskIdIn(request) }), last);
    const { contextId } = await top.send("Top secret.");
    expect(textOf(await top.send("More.", { contextId }))).toMatch(/answer:\nfirst\|did \/first$/);
  });

  test("an agent with an input schema is sent data", async () => {
    model.script(call("adder__work", { message: { a: 1, b: 2 } }), last);
    expect(textOf(await top.send("Go."))).toContain('{"sum":3}');
    const { parameters } = model.requests[0].body.tools[0].function;
    expect(parameters.properties.message.required).toEqual(["a", "b"]);
  });

  test("the request's files go along only when the model says so", async () => {
    model.script(clerk("files"), clerk("files", { attachFiles: true }), "Done.");
    await top.send([{ text: "Go." }, { raw: btoa("a,b"), mediaType: "text/csv", filename: "t.csv" }]);
    expect(resultsIn(model.requests[2]).map((text) => text.includes("t.csv"))).toEqual([false, true]);
  });

  test("a child's refusal, and a task that is not the model's, go back to the model", async () => {
    model.script(clerk("refuse"), call("cancel_task", { taskId: "someone-elses" }), "Sorry.");
    await top.send("Go.");
    expect(resultsIn(model.requests[2])).toEqual([
      expect.stringContaining("Not my job."),
      expect.stringContaining("You have no task"),
    ]);
  });

  test("two model agents, each told to ask the other, are refused at re-entry", async () => {
    model.script(
      call("middle__work", { message: "You." }),
      call("top__work", { message: "No, you." }),
      last,
      last,
    );
    expect(textOf(await top.send("Go."))).toMatch(/top\W+middle\W+top/);
    expect(model.requests.map(({ system }) => system)).toEqual(["top", "middle", "middle", "top"]);
  });
});

describe("questions and approvals", () => {
  test.each(["message_task", "clerk__file"])("the parent answers a question with %s", async (name) => {
    model.script(clerk("ask"), onTask(name, { message: "7" }), last);
    expect(textOf(await top.send("Go."))).toContain("Order 7.");
    expect(last(model.requests[1])).toContain("asks: Which order?");
  });

  test("a question that the parent cannot answer goes on to the person", async () => {
    model.script(clerk("ask"), onTask("forward_question"), last);
    const paused = await top.send("Go.");
    expect(questionOf(paused).text).toContain("Which order?");
    expect(textOf(await top.answer(paused, "8"))).toContain("Order 8.");
  });

  test.each([
    ["approve", ["/refund"]],
    ["deny", []],
  ])("a grandchild's approval goes to the person past both models: %s", async (answer, hits) => {
    const pass = (name: string) => call(name, { message: "Refund." });
    model.script(pass("middle__work"), pass("bottom__work"), call("refund"), "Bottom.", "Middle.", "Top.");
    const paused = await top.send("Go.");
    expect(questionOf(paused)).toMatchObject({ kind: "approval", action: { name: "refund" } });
    expect([model.requests.length, world.hits]).toEqual([3, []]);
    await top.answer(paused, answer);
    expect(textOf(await top.wait(paused))).toBe("Top.");
    expect(world.hits).toEqual(hits);
  });

  test("a model cannot approve for a task in the background", async () => {
    const asked = Promise.withResolvers<void>();
    const tryToApprove = (request) =>
      asked.promise.then(() => onTask("message_task", { message: "approve" })(request));
    model.script(clerk("approve", { background: true }), tryToApprove, "Waiting.", last);
    const task = await top.send("Go.", { returnImmediately: true });
    const paused = await top.wait(task);
    expect(questionOf(paused)).toMatchObject({ kind: "approval" });
    asked.resolve();
    await expect.poll(() => model.requests).toHaveLength(3);
    expect(last(model.requests[2])).toContain("takes a message only when it asks");
    await top.answer(paused, "deny");
    expect(textOf(await top.wait(task))).toContain("Not paid.");
  });
});

describe("in the background", () => {
  test("the model gets an id at once, lists and inspects the task, and is told when it ends", async () => {
    const release = world.hold("/long");
    const wait = () => {
      release();
      return "Waiting.";
    };
    model.script(
      clerk("long", { background: true }),
      call("list_tasks"),
      onTask("inspect_task"),
      wait,
      "Done.",
    );
    expect(textOf(await top.send("Go."))).toBe("Done.");
    const [, listed, inspected] = resultsIn(model.requests[3]);
    expect(JSON.parse(listed)).toEqual([
      { taskId: taskIdIn(model.requests[1]), agent: "clerk", state: "working" },
    ]);
    expect(inspected).toContain("still working");
    expect(last(model.requests[4])).toMatch(/An update on the task[\s\S]*did \/long/);
  });

  test("a question arrives as an update, and so does the answer that follows", async () => {
    model.script(clerk("ask", { background: true }));
    model.respond((request) => {
      if (last(request).includes("Which order?")) return onTask("message_task", { message: "9" })(request);
      return last(request).includes("Order 9.") ? "Done." : "Waiting.";
    });
    expect(textOf(await top.send("Go."))).toBe("Done.");
  });

  test("the model cancels a task, and need not wait for it", async () => {
    world.hold("/endless");
    model.script(clerk("endless", { background: true }), onTask("cancel_task"), "Dropped.");
    expect(textOf(await top.send("Go."))).toBe("Dropped.");
    const child = await fleet.agent("clerk").get({ id: taskIdIn(model.requests[1]) });
    expect(child.status.state).toBe("TASK_STATE_CANCELED");
  });

  test("a restart while it waits loses no update and repeats no turn", async () => {
    const release = world.hold("/second");
    const toolCalls = ["first", "second"].flatMap((text) => clerk(text, { background: true }).toolCalls);
    model.script({ toolCalls });
    const said = (request) => request.messages.map(({ text }) => text).join("\n");
    model.respond((request) =>
      said(request).includes("did /second") ? "Both." : `Waiting ${request.messages.length}.`,
    );
    const task = await top.send("Go.", { returnImmediately: true });
    await expect.poll(() => model.requests.map(said).join()).toContain("did /first");
    const before = model.requests.length;
    await top.wait(task, (now) => textOf(now) === `Waiting ${model.requests.at(-1).messages.length}.`);
    await fleet.kill();
    await fleet.restart();
    release();
    expect(textOf(await top.wait(task))).toBe("Both.");
    expect(said(model.requests.at(-1)).match(/did \/\w+/g)).toEqual(["did /first", "did /second"]);
    // The turn that was under way at the crash may be the one more.
    expect(model.requests.length - before).toBeLessThanOrEqual(2);
  });
});
