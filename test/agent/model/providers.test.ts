// Each provider's own package, against a third party's mock of that provider's wire format.
import { LLMock } from "@copilotkit/aimock";
import { startFleet, textOf } from "flotilla/testing";
import { afterAll, beforeEach, expect, test } from "vitest";
import { failureOf, fixture, startWorld } from "./support.ts";

const mock = await LLMock.create({ port: 0 });
const world = await startWorld();
const sent = [];
let cutFirstAnswer = false;
const fleet = await startFleet({
  workers: [{ name: "thinker", main: fixture("providers") }],
  settings: {
    WORLD: world.url,
    MODEL: "openai/gpt-5",
    MODEL_API_KEY: "openai-key",
    ANTHROPIC_API_KEY: "anthropic-key",
    GOOGLE_API_KEY: "google-key",
    OPENAI_COMPATIBLE_BASE_URL: "http://ollama.test/v1",
  },
  // Nothing leaves: every provider's address is answered by the mock.
  async outbound(request) {
    if (request.url.startsWith(world.url)) return fetch(request.url);
    const { hostname, pathname, search } = new URL(request.url);
    const body = await request.text();
    sent.push({ hostname, headers: JSON.stringify([...request.headers]), body: JSON.parse(body) });
    const headers = { "content-type": "application/json" };
    const response = await fetch(mock.url + pathname + search, { method: "POST", headers, body });
    const events = (await response.text()).split(/(?<=\n\n)/);
    return new Response(
      events.slice(0, cutFirstAnswer && sent.length === 1 ? 20 : undefined).join(""),
      response,
    );
  },
});
const ask = (model: string, options = {}) =>
  fleet.agent().send("Where is it?", { metadata: { loop: "named", model }, ...options });
afterAll(() => Promise.all([fleet.stop(), mock.stop(), world.close()]));
beforeEach(() => {
  sent.length = 0;
  cutFirstAnswer = false;
  mock.clearFixtures();
  mock.on(
    { predicate: ({ messages }) => JSON.stringify(messages).includes("did /shelf") },
    { content: "On the shelf." },
  );
  mock.on(
    {},
    {
      reasoning: "Think.",
      reasoningSignature: "signed",
      toolCalls: [{ name: "look", arguments: '{"what":"shelf"}' }],
    },
  );
});

test.each([
  ["openai/gpt-5", "api.openai.com", ["openai-key"]],
  ["anthropic/claude-sonnet-4-5", "api.anthropic.com", ["anthropic-key"]],
  ["google/gemini-2.5-flash", "generativelanguage.googleapis.com", ["google-key"]],
  ["openai-compatible/library/qwen3:8b", "ollama.test", []],
  ["workers-ai/@cf/meta/llama-3.3-70b-instruct-fp8-fast", "binding.test", []],
  ["ai-gateway/openai/gpt-5", "binding.test", []],
])("%s calls a tool, survives a 503, remembers, and gets only its own key", async (model, host, keys) => {
  mock.nextRequestError(503);
  const task = await ask(model);
  expect(textOf(task)).toBe("On the shelf.");
  expect(textOf(await ask(model, { contextId: task.contextId }))).toBe("On the shelf.");
  expect(sent.map(({ hostname }) => hostname)).toEqual(Array(4).fill(host));
  for (const { headers } of sent) expect(headers.match(/(openai|anthropic|google)-key/g) ?? []).toEqual(keys);
});

test.each([
  "openai/gpt-5",
  "anthropic/claude-sonnet-4-5",
  "google/gemini-2.5-flash",
  "openai-compatible/qwen3",
])("%s: an answer that breaks off is asked for again, and replaced", async (model) => {
  mock.clearFixtures();
  mock.on({ predicate: () => sent.length === 1 }, { content: "CUT ".repeat(40) }, { chunkSize: 4 });
  mock.on({}, { content: "Whole." });
  cutFirstAnswer = true;
  expect(textOf(await ask(model))).toBe("Whole.");
});

test("Anthropic gets its signed reasoning back, and is asked to cache", async () => {
  await ask("anthropic/claude-sonnet-4-5");
  expect(sent[1].body.cache_control).toEqual({ type: "ephemeral" });
  expect(sent[1].body.messages[1].content[0]).toEqual({
    type: "thinking",
    thinking: "Think.",
    signature: "signed",
  });
});

test("OpenAI is sent the whole conversation, and told to keep none of it", async () => {
  await ask("openai/gpt-5");
  expect(sent[1].body).toMatchObject({
    store: false,
    tools: expect.arrayContaining([expect.objectContaining({ strict: false })]),
  });
  expect(JSON.stringify(sent[1].body)).not.toContain("item_reference");
});

test("a conversation can move from one provider to another", async () => {
  const { contextId } = await ask("anthropic/claude-sonnet-4-5");
  for (const model of ["openai/gpt-5", "google/gemini-2.5-flash"]) {
    expect(textOf(await ask(model, { contextId }))).toBe("On the shelf.");
  }
  expect(sent).toHaveLength(4);
});

test.each([
  ["gpt-5", "provider/model"],
  ["mistral/large", "openai/, anthropic/"],
])("the model name %s is rejected with what to write", async (model, advice) => {
  const task = await ask(model);
  expect(task.status.state).toBe("TASK_STATE_REJECTED");
  expect(textOf(task)).toContain(advice);
});

test("a missing key is named, and MODEL_API_KEY does not stand in for it", async () => {
  await fleet.restart({
    settings: { MODEL: "openai/gpt-5", MODEL_API_KEY: "openai-key", ANTHROPIC_API_KEY: undefined },
  });
  expect(failureOf(await ask("anthropic/claude-sonnet-4-5")).message).toContain("needs ANTHROPIC_API_KEY");
  expect(sent).toEqual([]);
});
