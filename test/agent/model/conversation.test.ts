import { dataOf, textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import { call, failureOf, last, startThinker, using } from "./support.ts";

const { model, world, fleet, agent } = await startThinker();

const texts = ({ messages }) => messages.map(({ text }) => text);
const isSummary = ({ system }) => system.startsWith("Summarize");

function expectCallsBesideResults({ body: { messages } }) {
  const calls = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
  expect(messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(calls);
}

describe("conversation", () => {
  test("each request begins with the one before it, tool calls included", async () => {
    model.script(call("look", { what: "a" }), "First.", "Second.");
    const { contextId } = await agent.send("One.", using("tools"));
    await agent.send("Two.", using("tools", { contextId }));
    expect(texts(model.requests[2])).toEqual(["One.", "", "did /a", "First.", "Two."]);
    const [, earlier, later] = model.requests.map(({ body }) => body);
    expect(later.messages.slice(0, earlier.messages.length)).toEqual(earlier.messages);
    expect(later.tools).toEqual(earlier.tools);
  });

  test("another context, and another caller's of the same id, see none of it", async () => {
    model.script("A.", "B.", "C.");
    await agent.send("Secret.", { contextId: "shared-id" });
    await agent.send("Other.");
    await fleet.agent("thinker", { key: fleet.keys.bob }).send("Bob.", { contextId: "shared-id" });
    expect(model.requests.map(texts)).toEqual([["Secret."], ["Other."], ["Bob."]]);
  });

  test("a task that ends while another waits for a person joins the conversation first", async () => {
    const options = using("tools", { contextId: "busy" });
    model.script(call("refund", { order: 1 }), "Quick.", "Slow.", "Both.");
    const paused = await agent.send("A.", options);
    await agent.send("B.", options);
    await agent.answer(paused, "approve");
    await agent.send("C.", options);
    expect(texts(model.requests[2])).toEqual(["A.", "", "did /refund-1"]);
    expect(texts(model.requests[3])).toEqual(["B.", "Quick.", "A.", "", "did /refund-1", "Slow.", "C."]);
  });

  test("a failed request is remembered if its tools ran, and not otherwise", async () => {
    model.script({ status: 400 }, call("look", { what: "paid" }), { status: 400 }, "Known.");
    for (const text of ["Poison.", "Pay.", "And?"])
      await agent.send(text, using("tools", { contextId: "bumpy" }));
    expect(texts(model.requests[3])).toEqual(["Pay.", "", "did /paid", "And?"]);
  });

  test("a long conversation is summarized, and the originals can still be read", async () => {
    model.script();
    model.respond((request) => {
      if (isSummary(request)) return "They talked.";
      if (request.messages.at(-1).role === "tool") return "Noted.";
      return call("pad", { size: 600 });
    });
    const options = using("short", { contextId: "long" });
    for (let turn = 1; turn <= 7; turn++) await agent.send(`Message ${turn}.`, options);
    const turns = model.requests.filter((request) => !isSummary(request));
    turns.forEach(expectCallsBesideResults);
    const [summary] = texts(turns.find((request) => texts(request)[0].includes("They talked.")));
    expect(texts(turns.at(-1))).not.toContain("Message 1.");
    expect(texts(turns.at(-1))).toContain("Message 7.");

    const [, reference] = /reference "(\w+)"/.exec(summary);
    model.respond((request) => {
      if (isSummary(request)) return "They talked.";
      return last(request) === "Recall." ? call("read_result", { reference }) : last(request);
    });
    expect(textOf(await agent.send("Recall.", options))).toContain("user: Message 1.");
  });

  test("within one task, a summary keeps the request and the unread results word for word", async () => {
    let turns = 0;
    model.script();
    model.respond((request) => {
      if (isSummary(request)) return "Progress.";
      const toolCalls = [200, 700 + 97 * turns].map((size) => ({ name: "pad", input: { size } }));
      return ++turns < 20 ? { toolCalls } : "Finished.";
    });
    expect(textOf(await agent.send("The exact request.", using("short")))).toBe("Finished.");
    expect(model.requests.filter(isSummary).length).toBeGreaterThan(2);
    for (const [index, request] of model.requests.filter((each) => !isSummary(each)).entries()) {
      expectCallsBesideResults(request);
      expect(texts(request)[0]).toContain("The exact request.");
      expect(JSON.stringify(request.body.messages).length).toBeLessThan(8000);
      if (index > 0) expect(last(request)).toHaveLength(700 + 97 * (index - 1));
    }
  });
});

describe("restarts", () => {
  test("no finished model call or tool call is made twice, and the history survives", async () => {
    world.hits.length = 0;
    const never = () => new Promise(() => {});
    model.script("Hello.", call("look", { what: "once" }), never, "Recovered.");
    const { contextId } = await agent.send("Hi.", using("tools"));
    const task = await agent.send("Go.", using("tools", { contextId, returnImmediately: true }));
    await expect.poll(() => model.requests).toHaveLength(3);
    await fleet.kill();
    await fleet.restart();
    expect(textOf(await agent.wait(task))).toBe("Recovered.");
    expect(world.hits).toEqual(["/once"]);
    expect(model.requests).toHaveLength(4);
    expect(model.requests[3].body).toEqual(model.requests[2].body);
  });

  test("a destructive tool that a restart cut off is not run again", async () => {
    world.hits.length = 0;
    world.hold("/refund-9");
    model.script(call("refund", { order: 9 }), last);
    const task = await agent.answer(await agent.send("Go.", using("tools")), "approve", {
      returnImmediately: true,
    });
    await expect.poll(() => world.hits).toEqual(["/refund-9"]);
    await fleet.kill();
    await fleet.restart();
    expect(textOf(await agent.wait(task))).toContain("may or may not have taken effect");
    expect(world.hits).toEqual(["/refund-9"]);
  });

  test("with no model, the task is rejected and the setting is named", async () => {
    await fleet.restart({ settings: { MODEL: undefined } });
    for (const loop of ["plain", "generate"]) {
      const task = await agent.send("Go.", using(loop));
      expect(task.status.state).toBe("TASK_STATE_REJECTED");
      expect(failureOf(task)).toMatchObject({
        code: "model_not_configured",
        message: expect.stringContaining("MODEL is not set"),
      });
    }
    expect(dataOf(await agent.send("?", using("hasModel")))).toEqual({ fleet: false, own: true });
  });
});
