// Each provider's own package, against a third party's mock of that provider's wire format.
import { hash } from "node:crypto";
import { LLMock } from "@copilotkit/aimock";
import { startFleet, textOf } from "flotilla/testing";
import { afterAll, beforeEach, expect, test } from "vitest";
import { streamingCases } from "./streaming-cases.ts";
import { failureOf, fixture, startWorld } from "./support.ts";

const mock = await LLMock.create({ port: 0 });
const world = await startWorld();
const sent = [];
let cutFirstAnswer = false;
/** Answers in the mock's place, if it gives a response. */
let intercept;

const refusal = (status, body) => Response.json(body, { status });
const stream = (...chunks) =>
  new Response(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`);
const finish = (finish_reason) => ({ choices: [{ delta: {}, finish_reason }] });

/** As Claude does, the mock signs its thinking with what came before it. */
const signatureAt = ({ system, tools, messages }, index) =>
  hash("sha256", JSON.stringify([system, tools, messages.slice(0, index)]));
const thinkingIn = ({ messages }) =>
  messages.flatMap(({ content }, index) =>
    content.filter(({ type }) => type === "thinking").map((block) => ({ ...block, index })),
  );

/** What the real services do and the mock does not. */
function strictly(hostname, body) {
  if (hostname === "api.anthropic.com") {
    if (thinkingIn(body).every(({ signature, index }) => signature === signatureAt(body, index))) return;
    const message = "messages.1.content.0: The block is bound to a different conversation";
    return refusal(400, { type: "error", error: { type: "invalid_request_error", message } });
  }
  if (body.model?.startsWith("mistral")) {
    const id = body.messages
      .map((message) => message.tool_call_id)
      .find((id) => id && !/^[a-z\d]{9}$/i.test(id));
    const message = `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`;
    return id && refusal(400, { object: "error", message });
  }
  if (body.model?.startsWith("@cf/")) {
    const { max_tokens: output = 256, model, messages } = body;
    const [total, window] = [
      JSON.stringify(messages).length / 4 + output,
      model.endsWith("4k") ? 4096 : 24_000,
    ];
    const message = `The estimated number of input and maximum output tokens (${total}) exceeded this model context window limit (${window}).`;
    if (total > window) return refusal(413, { name: "AiError", internalCode: 5021, httpCode: 413, message });
    if (output <= 256) return stream({ choices: [{ delta: { content: "On the" } }] }, finish("length"));
  }
}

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
    const asked = sent.at(-1).body;
    const own = intercept?.(asked) ?? strictly(hostname, asked);
    if (own) return own;
    const headers = { "content-type": "application/json" };
    const response = await fetch(mock.url + pathname + search, { method: "POST", headers, body });
    // Gemini ends a turn of calls with STOP, and the AI SDK's own loop runs no tool after the mock's word.
    const events = (await response.text())
      .replaceAll('"FUNCTION_CALL"', '"STOP"')
      .replaceAll("SIGNED", () => signatureAt(asked))
      .split(/(?<=\n\n)/);
    return new Response(
      events.slice(0, cutFirstAnswer && sent.length === 1 ? 20 : undefined).join(""),
      response,
    );
  },
});
const ask = (model: string, { contextId, ...options } = {}) =>
  fleet
    .agent()
    .send("Where is it?", { metadata: { loop: "named", options: { model, ...options } }, contextId });
afterAll(() => Promise.all([fleet.stop(), mock.stop(), world.close()]));
beforeEach(() => {
  sent.length = 0;
  cutFirstAnswer = false;
  intercept = undefined;
  mock.clearFixtures();
  mock.on(
    { predicate: ({ messages }) => JSON.stringify(messages).includes("did /shelf") },
    { content: "On the shelf." },
  );
  mock.on(
    {},
    {
      reasoning: "Think.",
      reasoningSignature: "SIGNED",
      toolCalls: [{ name: "look", arguments: '{"what":"shelf"}' }],
    },
  );
});

streamingCases(fleet.agent(), (response) => {
  intercept = () => response;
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

test.each(
  ["openai/gpt-5", "anthropic/claude-sonnet-4-5", "google/gemini-2.5-flash"].flatMap((model) => [
    [model, false],
    [model, true],
  ]),
)("%s serves the AI SDK's own loop as a durable model, streamed: %s", async (model, streams) => {
  const task = await fleet
    .agent()
    .send("Where is it?", { metadata: { loop: "durable", options: { model, streams } } });
  expect([textOf(task), sent.length]).toEqual(["On the shelf.", 2]);
  if (model.startsWith("anthropic")) expect(thinkingIn(sent[1].body)).toHaveLength(1);
});

test("a durable model's answer that breaks off is asked for again, and replaced", async () => {
  mock.clearFixtures();
  mock.on({ predicate: () => sent.length === 1 }, { content: "CUT ".repeat(40) }, { chunkSize: 4 });
  mock.on({}, { content: "Whole." });
  cutFirstAnswer = true;
  const task = await fleet
    .agent()
    .send("Where is it?", { metadata: { loop: "durable", options: { stream: true } } });
  // Once streamed, and once returned.
  expect(textOf(task)).toBe("Whole.\nWhole.");
});

test("Anthropic gets its signed reasoning back, and is asked to cache", async () => {
  await ask("anthropic/claude-sonnet-4-5");
  expect(sent[1].body.cache_control).toEqual({ type: "ephemeral" });
  expect(sent[1].body.messages[1].content[0]).toEqual({
    type: "thinking",
    thinking: "Think.",
    signature: signatureAt(sent[0].body),
  });
});

test("reasoning that a changed prompt made stale is dropped once, and later reasoning is kept", async () => {
  const claude = "anthropic/claude-sonnet-5-5";
  const { contextId } = await ask(claude);
  mock.clearFixtures();
  mock.on({}, { reasoning: "Anew.", reasoningSignature: "SIGNED", content: "Still there." });
  sent.length = 0;
  for (let turn = 0; turn < 2; turn++) {
    expect(textOf(await ask(claude, { contextId, instructions: "Be kind." }))).toBe("Still there.");
  }
  const thoughts = sent.map(({ body }) => thinkingIn(body).map(({ thinking }) => thinking));
  expect(thoughts).toEqual([["Think."], [], ["Anew."]]);
});

test("Claude goes on after a summary", async () => {
  mock.clearFixtures();
  mock.on(
    {},
    { reasoning: "Hm.", reasoningSignature: "SIGNED", content: "Long. ".repeat(40) },
    { chunkSize: 999 },
  );
  const options = { contextId: "summarized", maxHistoryTokens: 1000 };
  for (let turn = 0; turn < 9; turn++) {
    expect(textOf(await ask("anthropic/claude-sonnet-5-5", options))).toContain("Long.");
  }
  expect(JSON.stringify(sent.at(-1).body)).toContain("A summary of the conversation");
});

test("a call with a number for its id and an object for its arguments is read, however often the id comes", async () => {
  const call = { index: 0, id: 17, function: { name: "look", arguments: { what: "desk" } } };
  intercept = () =>
    sent.length > 2
      ? stream({ id: 3, choices: [{ delta: { content: "Seen." } }] }, finish("stop"), { usage: {} })
      : stream({ choices: [{ delta: { tool_calls: [call] } }] }, finish("tool_calls"));
  expect(textOf(await ask("openai-compatible/loose"))).toBe("Seen.");
  const results = sent[2].body.messages.filter(({ role }) => role === "tool");
  expect(results).toMatchObject([
    { tool_call_id: "17", content: "did /desk" },
    { tool_call_id: expect.stringMatching(/^\w{9}$/), content: "did /desk" },
  ]);
});

test.each(["{not JSON", '{"choices":[],"__proto__":{}}', '{"choices":[],"\\u005f_\\u0070roto__":{}}'])(
  "an answer with the event %s is not taken",
  async (data) => {
    const rest = await stream({ choices: [{ delta: { content: "Hi." } }] }, finish("stop")).text();
    intercept = () => new Response(`data: ${data}\n\n${rest}`);
    expect(failureOf(await ask("openai-compatible/qwen", { retries: 0 })).message).toMatch(
      /JSON parsing failed/,
    );
  },
);

test("a tag that comes letter by letter never reaches the caller", async () => {
  const letters = [..."<think>Hm <b></think> Hi."].map((content) => ({ choices: [{ delta: { content } }] }));
  intercept = () => stream(...letters, finish("stop"));
  const metadata = { loop: "named", options: { model: "openai-compatible/qwen3" } };
  const events = await Array.fromAsync(fleet.agent().stream("Go.", { metadata }));
  const chunks = events.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts ?? []);
  expect(chunks.map(({ text }) => text).join("")).toBe("Hi.");
});

test("Gemini's pause, which is in the body, is kept", async () => {
  const details = [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "1.2s" }];
  const error = { code: 429, status: "RESOURCE_EXHAUSTED", message: "You exceeded your quota.", details };
  const times = [];
  intercept = () => (times.push(Date.now()) === 1 ? refusal(429, { error }) : undefined);
  expect(textOf(await ask("google/gemini-2.5-flash"))).toBe("On the shelf.");
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(1150);
});

test.each([
  ["workers-ai/@cf/meta/llama", {}, 4096],
  ["workers-ai/@cf/meta/llama-4k", {}, 1024],
  ["workers-ai/@cf/meta/llama", { settings: { maxOutputTokens: 300 } }, 300],
  ["ai-gateway/openai/gpt-5", {}, undefined],
])("%s with %j may write %s tokens, and is not logged", async (model, options, limit) => {
  expect(textOf(await ask(model, options))).toBe("On the shelf.");
  expect(sent.at(-1).body.max_tokens).toBe(limit);
  expect(sent.at(-1).body.gateway).toEqual({ id: "default", collectLog: false });
});

test.each([
  [
    "google/gemini",
    () => refusal(400, { error: { code: 400, status: "INVALID_ARGUMENT", message: "API key not valid." } }),
    /refused the key. Check GOOGLE_API_KEY/,
  ],
  [
    "openai/gpt-5",
    () => refusal(429, { error: { message: "You exceeded your quota.", code: "insufficient_quota" } }),
    /no credit left/,
  ],
  [
    "openai-compatible/qwen",
    () => new Response("404 page not found", { status: 404 }),
    /no such model or path. 404 page not found.*"qwen".*OPENAI_COMPATIBLE_BASE_URL/,
  ],
  ["openai-compatible/qwen", () => refusal(422, { detail: "top_k is not allowed" }), /top_k is not allowed/],
  [
    "openai-compatible/qwen",
    () => new Response("<html>", { headers: { "content-type": "text/html" } }),
    /a web page/,
  ],
  ["openai-compatible/qwen", () => stream({ choices: 1 }), /format. It sent {"choices":1} Check/],
  ["openai-compatible/qwen", () => stream({ choices: [7] }), /format. It sent {"choices":\[7]} Check/],
  [
    "openai-compatible/qwen",
    () => stream({ error: "Context size exceeded." }),
    /too long for it. Context size/,
  ],
])("%s fails at once and names the cause: %#", async (model, respond, cause) => {
  intercept = respond;
  const { code, message, next } = failureOf(await ask(model));
  expect([code, `${message} ${next}`, sent.length]).toEqual([
    "model_failed",
    expect.stringMatching(cause),
    1,
  ]);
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
  for (let turn = 0; turn < 2; turn++) {
    expect(textOf(await ask("openai-compatible/mistral-large", { contextId }))).toBe("On the shelf.");
  }
  // Mistral refused Claude's call id, once.
  expect(sent).toHaveLength(7);
});

test.each([
  ["gpt-5", "provider/model"],
  ["mistral/large", "openai/, anthropic/"],
])("the model name %s is rejected with what to write", async (model, advice) => {
  const task = await ask(model);
  expect(task.status.state).toBe("TASK_STATE_REJECTED");
  expect(textOf(task)).toContain(advice);
});

test("a gateway that is named logs as it is set up to", async () => {
  await fleet.restart({ settings: { AI_GATEWAY: "ours" } });
  await ask("workers-ai/@cf/meta/llama");
  expect(sent[0].body.gateway).toEqual({ id: "ours" });
});

test("a missing key is named, and MODEL_API_KEY does not stand in for it", async () => {
  await fleet.restart({
    settings: { MODEL: "openai/gpt-5", MODEL_API_KEY: "openai-key", ANTHROPIC_API_KEY: undefined },
  });
  expect(failureOf(await ask("anthropic/claude-sonnet-4-5")).message).toContain("needs ANTHROPIC_API_KEY");
  expect(sent).toEqual([]);
});

test("an agent that uses zod as it loads starts, though the providers load theirs on demand, and not all of it", async () => {
  const source = `
    import * as z from "zod";
    import { defineAgent } from "flotilla";
    import { generate } from "flotilla/model";
    const run = (task) => (task.data.n > 1 ? generate(task, { prompt: "Why?" }) : "One.");
    const agent = defineAgent({ name: "early", description: "Counts.", input: z.object({ n: z.number() }), run });
    export default agent.worker;
    export const { Tasks, Fleet } = agent;`;
  await using early = await startFleet({ workers: [{ name: "early", source }] });
  expect(textOf(await early.agent().send({ n: 1 }))).toBe("One.");
  const locales = new Set(early.bundles.early.match(/(?<=zod\/v4\/locales\/)[\w-]+/g));
  expect([locales.has("en"), locales.has("ru")]).toEqual([true, false]);
});
