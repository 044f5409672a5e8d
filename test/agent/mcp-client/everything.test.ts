// Against a third party's server, in the 2025 protocol.
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { startFleet, textOf } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { call, caller, resultsOf, serve } from "./support.ts";

const everything = await serve(() => createServer().server);
const fleet = await startFleet({ workers: [caller] });
afterAll(async () => {
  await fleet.stop();
  everything.close();
});

const agent = fleet.agent();
const input = (...script) => ({ servers: [{ name: "everything", url: everything.url }], script });
const run = async (...script) => resultsOf(await agent.send(input(...script)));

test("lists tools and calls them, with text, structured content, images and links", async () => {
  const [tools, sum, weather, image, links] = await run(
    { method: "tools" },
    call("get-sum", { a: 2, b: 40 }),
    call("get-structured-content", { location: "Chicago" }),
    call("get-tiny-image"),
    call("get-resource-links", { count: 1 }),
  );
  expect(tools).toContainEqual(expect.objectContaining({ name: "echo", readOnly: true, repeatable: true }));
  expect(tools.map(({ name }) => name)).not.toContain("simulate-research-query");
  expect(sum.text).toContain("42");
  expect(weather.data).toMatchObject({ temperature: expect.any(Number) });
  expect(image.parts).toContainEqual({ raw: expect.stringMatching(/^iVBOR/), mediaType: "image/png" });
  expect(links.parts.at(-1).url).toMatch(/^demo:/);
});

test("a warm call is one request, also from another task", async () => {
  await run(call("echo", { message: "warm" }));
  everything.requests.length = 0;
  expect(await run(call("echo", { message: "again" }))).toMatchObject([{ text: "Echo: again" }]);
  expect(everything.methods()).toEqual(["tools/call"]);
});

test("parallel calls from many tasks share a session and each get their own answer", async () => {
  const messages = Array.from({ length: 6 }, (_, task) => [0, 1, 2].map((index) => `${task}-${index}`));
  const results = await Promise.all(
    messages.map((own) => run(own.map((message) => call("echo", { message })))),
  );
  expect(results.flat(2).map(({ text }) => text)).toEqual(
    messages.flat().map((message) => `Echo: ${message}`),
  );
});

test("reads resources and gets prompts", async () => {
  const [resources, templates, blob, prompts, prompt] = await run(
    { method: "resources" },
    { method: "resourceTemplates" },
    { method: "read", args: ["demo://resource/dynamic/blob/1"] },
    { method: "prompts" },
    { method: "prompt", args: ["args-prompt", { city: "Oslo" }] },
  );
  expect(resources[0].uri).toMatch(/^demo:/);
  expect(templates.map(({ uriTemplate }) => uriTemplate)).toContain(
    "demo://resource/dynamic/blob/{resourceId}",
  );
  expect(atob(blob.parts[0].raw)).toContain("Resource 1");
  expect(prompts.map(({ name }) => name)).toContain("args-prompt");
  expect(prompt).toEqual([{ role: "user", content: expect.stringContaining("Oslo") }]);
});

test("failures name their cause", async () => {
  expect(
    await run(call("nope"), call("get-sum", { a: "x" }), { method: "read", args: ["demo://no"] }),
  ).toEqual([
    { error: "tool_not_found", message: expect.stringContaining('"nope"') },
    { error: "tool_error", message: expect.stringContaining("expected number") },
    { error: "mcp_error", message: expect.stringContaining("demo://no") },
  ]);
});

test("progress reaches the caller, and keeps a long call alive", async () => {
  const long = call("trigger-long-running-operation", { duration: 3, steps: 30 }, { timeoutMs: 2500 });
  const events = await Array.fromAsync(agent.stream(input(long)));
  const reports = events.flatMap(({ statusUpdate }) => statusUpdate?.status.message?.parts[0].text ?? []);
  expect(reports).toContainEqual(expect.stringMatching(/^everything: \d+ of 30$/));
  expect(resultsOf(await agent.get(events[0].task))[0].text).toContain("completed");
});

test("a question pauses the task, outlasts a restart, and is asked again until the answer fits", async () => {
  const asked = await agent.send(input(call("trigger-elicitation-request")));
  expect(asked.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
  expect(textOf(asked)).toContain("runs everything.trigger-elicitation-request again from its start");
  expect(asked.status.message.metadata.flotilla.question.schema.required).toEqual(["name"]);
  await fleet.restart();
  const again = await agent.answer(asked, '{"name": "Ada", "integer": 101}');
  expect(textOf(again)).toMatch(/not fit: integer/);
  const [{ text }] = resultsOf(await agent.answer(again, "Ada"));
  expect(text).toContain("Name: Ada");
  expect(text).toContain("Favorite Integer: 42");
});

test("a question can be declined", async () => {
  const asked = await agent.send(input(call("trigger-elicitation-request")));
  expect(resultsOf(await agent.answer(asked, "Decline"))[0].text).toContain("declined");
});

test("a link to open pauses the task as auth-required, however the server asks", async () => {
  const url = "https://pay.example/1";
  const first = await agent.send(input(call("trigger-url-elicitation", { url, errorPath: true })));
  expect(first.status.state).toBe("TASK_STATE_AUTH_REQUIRED");
  const second = await agent.answer(first, "done");
  expect(second.status.message.metadata.flotilla.question).toMatchObject({ kind: "auth", url });
  expect(second.status.state).toBe("TASK_STATE_AUTH_REQUIRED");
});
