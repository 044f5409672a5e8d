import { scriptedModel, startFleet, textOf } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { call, fixture, last, questionOf } from "./support.ts";

const model = await scriptedModel();
const fleet = await startFleet({
  workers: [
    { name: "cashier", main: fixture("cashier") },
    { name: "till", kind: "tools", main: fixture("till") },
  ],
  settings: model.vars,
});
afterAll(() => Promise.all([fleet.stop(), model.close()]));
const agent = fleet.agent("cashier");

function calling(name, input) {
  model.script(call(name, input), "Done.");
  return agent.send("Go.");
}

test.each([
  ["pay", { amount: 40 }, false],
  ["pay", { amount: 400 }, true],
  ["misspelt", { amount: 400 }, true],
  ["misspelt", { amount: 400, amuont: 1 }, true],
  ["nested", { amount: 1, note: { text: "urgent" } }, true],
  ["optional", { amount: 1 }, false],
  ["wipe", {}, true],
  ["burn", {}, true],
])("whether %s with %j needs approval: %s", async (name, input, asks) => {
  const task = await calling(name, input);
  expect(task.status.state).toBe(asks ? "TASK_STATE_INPUT_REQUIRED" : "TASK_STATE_COMPLETED");
  expect(questionOf(task)?.action).toEqual(asks ? { name, arguments: input } : undefined);
});

test("one tool gives a model and an MCP client the same checked result", async () => {
  await calling("who");
  const { structuredContent } = await fleet.callTool("till", "who", {});
  expect(structuredContent).toEqual({ id: expect.any(String), keyed: true });
  expect(JSON.parse(last(model.requests[1]))).toEqual(structuredContent);
});

test("a schema from another library is shown to the model, and enforced in both places", async () => {
  await calling("halve", { n: 3 });
  expect(JSON.stringify(model.requests[0].tools)).toContain("halve");
  expect(last(model.requests[1])).toMatch(/invalid_params.*n: must be even/);
  expect(JSON.stringify(await fleet.callTool("till", "halve", { n: 3 }))).toContain("must be even");
});

test("a zod/mini input is on the card, and a schema that gives no JSON Schema is still enforced", async () => {
  expect(JSON.stringify(await agent.card())).toContain('"maxLength":20');
  model.script("Done.");
  expect(textOf(await agent.send("Go."))).toContain("checked");
});
