import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { startFleet, textOf } from "flotilla/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { answerOf, CLIENTS, legacyClient, mcpRequest, textIn } from "../../protocols/mcp/support.ts";
import { agent, gates, hub, idOf, say, settled } from "./support.ts";

const { open, outbound } = gates();
let fleet;
beforeAll(async () => {
  fleet = await startFleet({ workers: [hub(), agent("front-desk")], outbound });
});
afterAll(() => fleet?.stop());

const accept = (content) => ({ action: "accept", content });
const taskOf = (result) => fleet.agent().call("GetTask", { id: idOf(result) });
const check = (client, result) =>
  client.callTool({ name: "tasks__check", arguments: { task: result.structuredContent.task } });

/** An impatient call can run out of time before it has put the question. */
async function untilAsked(client, asked, message) {
  let result = await say(client, message);
  while (asked.length === 0) result = await check(client, result);
  return result;
}

describe.each(CLIENTS)("a %s client", (era, connect) => {
  /** A client whose user gives these responses in turn. */
  async function withUser(responses, elicitation = {}, path = "/mcp") {
    const client = await connect(fleet.url + path, fleet.keys.alice, { elicitation });
    const asked = [];
    client.setRequestHandler(era === "2026" ? "elicitation/create" : ElicitRequestSchema, ({ params }) => {
      asked.push(params);
      return responses[asked.length - 1];
    });
    return { client, asked };
  }

  test.each([
    [accept({ decision: "approve" }), "refunded"],
    [accept({ decision: "deny" }), "kept"],
    [{ action: "decline" }, "kept"],
  ])("puts an approval to its user, whose %j has it %s", async (response, text) => {
    const { client, asked } = await withUser([response]);
    expect((await settled(client, say(client, "refund"))).structuredContent.text).toBe(text);
    expect(asked).toMatchObject([{ message: 'front-desk asks: Refund 20 EUR?\nAction: refund {"order":7}' }]);
  });

  test.each([{ action: "cancel" }, accept({}), accept({ decision: true })])(
    "leaves an approval open on %j",
    async (response) => {
      const { client, asked } = await withUser([response], {}, "/mcp?impatient");
      const result = await untilAsked(client, asked, "refund");
      expect(textIn(result)).toContain(`${fleet.url}/console#/tasks/front-desk/${idOf(result)}`);
      expect([asked.length, (await taskOf(result)).status.state]).toEqual([1, "TASK_STATE_INPUT_REQUIRED"]);
    },
  );

  test("puts several questions in one call", async () => {
    const { client, asked } = await withUser([accept({ answer: "Kim" }), accept({ answer: "L" })]);
    const result = await say(client, "interview");
    expect(result.structuredContent.text).toBe("Kim takes L");
    expect(asked[1].requestedSchema.properties.answer.enum).toEqual(["S", "L"]);
  });

  test("shows a question's own form", async () => {
    const { client, asked } = await withUser([accept({ seats: 3 })]);
    expect((await settled(client, say(client, "form"))).structuredContent.data).toEqual({ seats: 3 });
    expect(asked[0].requestedSchema.required).toEqual(["seats"]);
  });

  test("puts a question that only a person may answer as a plain one", async () => {
    const { client } = await withUser([accept({ answer: "Acme" })]);
    expect((await settled(client, say(client, "escalate"))).structuredContent.text).toBe("Acme");
  });

  test("opens a sign-in as a URL, and never as a form", async () => {
    const able = await withUser([{ action: "accept" }], { url: {} });
    expect((await settled(able.client, say(able.client, "login"))).structuredContent.text).toBe("signed in");
    expect(able.asked).toMatchObject([{ mode: "url", url: "https://login.example/start" }]);
    const { client, asked } = await withUser([]);
    expect([textIn(await settled(client, say(client, "login"))), asked]).toEqual([
      expect.stringContaining("https://login.example/start"),
      [],
    ]);
  });

  describe("without elicitation", () => {
    let client;
    beforeAll(async () => {
      client = await connect(`${fleet.url}/mcp`, fleet.keys.alice);
    });
    const answer = ({ structuredContent: { task, question_id } }, text) =>
      settled(
        client,
        client.callTool({ name: "tasks__answer", arguments: { task, question_id, answer: text } }),
      );

    test("relays answers through the model, each to its own question", async () => {
      const first = await settled(client, say(client, "interview"));
      const second = await answer(first, "Kim");
      expect(textIn(await answer(first, "S"))).toMatch(/not waiting for an answer to that question/);
      expect((await answer(second, "M")).structuredContent).toMatchObject({
        state: "input-required",
        next: expect.stringContaining('["S","L"]'),
      });
      expect((await answer(second, "l")).structuredContent.text).toMatch(/^Kim takes l$/i);
      expect(
        (await answer(await settled(client, say(client, "form")), '{"seats":2}')).structuredContent.data,
      ).toEqual({ seats: 2 });
    });

    test("cannot answer what only a person may", async () => {
      const result = await answer(await settled(client, say(client, "escalate")), "Acme");
      expect(result._meta["flotilla/failure"].code).toBe("approval_needs_person");
    });

    test("cannot approve, by any tool or argument, and gets a link for the person", async () => {
      const waiting = await settled(client, say(client, "refund"));
      const { task, question_id, conversation_id, url } = waiting.structuredContent;
      expect(await answer(waiting, "approve")).toMatchObject({
        isError: true,
        content: [{ text: expect.stringContaining(url) }],
      });
      await say(client, "approve", { conversation_id });
      const inputResponses = { [question_id]: accept({ decision: "approve" }) };
      await client.callTool({
        name: "tasks__check",
        arguments: { task, requestState: task, inputResponses },
      });
      expect((await taskOf(waiting)).status.state).toBe("TASK_STATE_INPUT_REQUIRED");

      await fleet.agent().answer(await taskOf(waiting), "approve");
      expect((await settled(client, check(client, waiting))).structuredContent.text).toBe("refunded");
    });
  });
});

test("a 2025 user's answer counts after the call has returned", async () => {
  const client = await legacyClient(`${fleet.url}/mcp?impatient`, fleet.keys.alice, { elicitation: {} });
  const response = Promise.withResolvers();
  const asked = [];
  client.setRequestHandler(ElicitRequestSchema, (request) => asked.push(request) && response.promise);
  const waiting = await untilAsked(client, asked, "refund");
  expect(waiting.structuredContent.state).toBe("input-required");
  response.resolve(accept({ decision: "approve" }));
  await expect.poll(async () => textOf(await taskOf(waiting))).toBe("refunded");
});

describe("the tasks extension", () => {
  const extensions = { "io.modelcontextprotocol/tasks": {} };
  const rpc = async (
    method,
    params,
    { key = fleet.keys.alice, capabilities = { extensions, elicitation: {} } } = {},
  ) => answerOf(await fetch(`${fleet.url}/mcp`, mcpRequest(method, params, { key, capabilities })));
  const start = async (message, options) =>
    (await rpc("tools/call", { name: "front_desk", arguments: { message } }, options)).result;
  const get = async (taskId, options) => (await rpc("tasks/get", { taskId }, options)).result;

  test("carries an approval to the person and the result back", async () => {
    const { taskId, resultType, createdAt } = await start("refund");
    expect(resultType).toBe("task");
    await expect.poll(() => get(taskId)).toMatchObject({ status: "input_required", createdAt });
    const [key] = Object.keys((await get(taskId)).inputRequests);
    const update = (id, options) =>
      rpc("tasks/update", { taskId, inputResponses: { [id]: accept({ decision: "approve" }) } }, options);
    expect((await update(key, { key: fleet.keys.bob })).error.code).toBe(-32602);
    await update("another question");
    expect((await get(taskId)).status).toBe("input_required");
    await update(key);
    await expect
      .poll(() => get(taskId))
      .toMatchObject({ status: "completed", result: { structuredContent: { text: "refunded" } } });
  });

  test("gives the console's link to a client that cannot elicit", async () => {
    const { taskId } = await start("refund");
    await expect
      .poll(() => get(taskId, { capabilities: { extensions } }))
      .toMatchObject({
        status: "working",
        statusMessage: expect.stringContaining("/console#/tasks/front-desk/"),
      });
  });

  test("reports progress, and keeps a task through a restart", async () => {
    const { taskId } = await start("held restart");
    await expect.poll(() => get(taskId)).toMatchObject({ status: "working", statusMessage: "Holding." });
    await fleet.restart();
    open("restart");
    await expect.poll(() => get(taskId)).toMatchObject({ status: "completed" });
  });
});
