import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Validator } from "@cfworker/json-schema";
import { startFleet } from "flotilla/testing";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { answerOf, CLIENTS, mcpRequest, modernClient, textIn } from "../../protocols/mcp/support.ts";
import { agent, gates, hub, idOf, say, settled, till } from "./support.ts";

const { open, outbound } = gates();
const signer = await generateKeyPair("ES256");
let fleet;
beforeAll(async () => {
  const keys = [await exportJWK(signer.publicKey)];
  fleet = await startFleet({
    workers: [hub(), ...["front-desk", "adder", "tree", "open", "inner"].map(agent), till],
    settings: {
      API_KEYS: "alice:alice-key,bob:bob-key,carol/adder:carol-key",
      JWT_ISSUER: "https://id.example",
      JWT_AUDIENCE: "fleet",
      JWT_JWKS_URL: "https://id.example/keys",
    },
    outbound: (request) =>
      request.url === "https://id.example/keys" ? Response.json({ keys }) : outbound(request),
  });
});
afterAll(() => fleet?.stop());

const TASK_TOOLS = ["tasks__check", "tasks__answer", "tasks__cancel", "tasks__list"];
const names = async (client) => (await client.listTools()).tools.map(({ name }) => name);
const desk = () => fleet.agent("front-desk", { key: "alice-key" });
const post = (path, method, params, options) =>
  fetch(fleet.url + path, mcpRequest(method, params, { key: "alice-key", ...options }));

describe.each(CLIENTS)("a %s client", (era, connect) => {
  let client;
  const call = (name, args) => settled(client, client.callTool({ name, arguments: args }));
  beforeAll(async () => {
    client = await connect(`${fleet.url}/mcp`, "alice-key");
  });
  afterAll(() => client.close());

  test("lists the agents that are open to it", async () => {
    expect(await names(client)).toEqual(["adder", "front_desk", "open", "tree", ...TASK_TOOLS]);
    await expect(client.callTool({ name: "inner", arguments: { message: "hi" } })).rejects.toThrow(
      /not found/,
    );
  });

  test("starts an A2A task of its own caller, and goes on with the conversation", async () => {
    const first = await call("front_desk", { message: "你好" });
    expect(first.content[0]).toEqual({ type: "text", text: "你好" });
    const { conversation_id } = first.structuredContent;
    expect(await desk().call("GetTask", { id: idOf(first) })).toMatchObject({ contextId: conversation_id });
    expect((await call("front_desk", { message: "history", conversation_id })).structuredContent.text).toBe(
      "你好 | 你好",
    );
  });

  test("calls an agent with its own schema, also a recursive one", async () => {
    const sum = await call("adder", { a: 1, b: 2, conversation_id: "sums" });
    expect(sum.structuredContent).toMatchObject({ data: { sum: 3 }, conversation_id: "sums" });
    const { inputSchema } = (await client.listTools()).tools.find(({ name }) => name === "tree");
    const tree = (label) => ({ input: { label: "root", children: [{ label }] } });
    expect(
      ["leaf", 1].map((label) => new Validator(inputSchema, "2020-12").validate(tree(label)).valid),
    ).toEqual([true, false]);
    expect((await call("tree", tree("leaf"))).structuredContent.text).toBe("leaf");
  });

  test.each([
    ["front_desk", {}, /message: /],
    ["front_desk", { message: "hi", conversationId: "c" }, /conversationId/],
    ["front_desk", { message: "hi", conversation_id: 5 }, /conversation_id: /],
    ["adder", { a: 1, b: "2" }, /b: /],
    ["tree", {}, /input: /],
    ["tasks__check", {}, /task: /],
    ["tasks__check", { task: "front-desk/nothing" }, /nothing/],
    ["front_desk", { message: "reject" }, /Not my job/],
  ])("%s with %j gives a tool error that says why", async (name, args, message) => {
    const result = await call(name, args);
    expect([result.isError, textIn(result)]).toEqual([true, expect.stringMatching(message)]);
  });

  test("takes a plain message as the answer", async () => {
    const result = await call("front_desk", { message: "reply", conversation_id: null });
    expect(result.structuredContent).toMatchObject({ state: "completed", text: "Just a message." });
    const { contents } = await client.readResource({
      uri: `flotilla://tasks/${result.structuredContent.task}`,
    });
    expect(contents[0].text).toBe("Just a message.");
  });

  test("reads artifacts as resources, and gets a large file only that way", async () => {
    const result = await call("front_desk", { message: "report" });
    expect(result.content.map(({ type }) => type)).toEqual([
      "text",
      "text",
      "resource_link",
      "resource_link",
    ]);
    const [summary, big] = result.content.slice(2);
    expect((await client.readResource({ uri: summary.uri })).contents).toMatchObject([{ text: "One two" }]);
    expect(atob((await client.readResource({ uri: big.uri })).contents[0].blob)).toHaveLength(900_000);
    const uri = `flotilla://tasks/${result.structuredContent.task}`;
    expect((await client.listResources()).resources.map((resource) => resource.uri)).toContain(uri);
    expect((await client.readResource({ uri })).contents).toHaveLength(2);
    for (const wrong of [`${uri}/artifacts/none`, `${uri}0`, "other://x"]) {
      await expect(client.readResource({ uri: wrong })).rejects.toThrow(/not found/);
    }
  });

  test("gets skills as prompts, with their examples as completions", async () => {
    const listed = (await client.listPrompts()).prompts.map(({ name }) => name);
    expect(listed).toEqual(expect.arrayContaining(["front-desk.refunds", "front-desk.audit"]));
    const name = "front-desk.refunds";
    const { messages } = await client.getPrompt({ name, arguments: { request: "Order 7" } });
    expect(messages[0].content.text).toMatch(/front_desk.*Refunds orders.*Order 7/s);
    const { completion } = await client.complete({
      ref: { type: "ref/prompt", name },
      argument: { name: "request", value: "ref" },
    });
    expect(completion.values).toEqual(["Refund order 7"]);
  });

  test("gets a handle for long work, and can check and cancel it", async () => {
    const impatient = await connect(`${fleet.url}/mcp?impatient`, "alice-key");
    const [kept, dropped] = await Promise.all([
      say(impatient, `held kept${era}`),
      say(impatient, `held dropped${era}`),
    ]);
    expect(kept.structuredContent).toMatchObject({
      state: expect.stringMatching(/submitted|working/),
      next: expect.stringContaining("tasks__check"),
    });
    const cancel = ({ structuredContent: { task } }) => call("tasks__cancel", { task });
    expect(await cancel(dropped)).toMatchObject({ isError: false, structuredContent: { state: "canceled" } });
    open(`kept${era}`);
    expect((await settled(client, kept)).structuredContent.text).toBe("released");
    expect((await cancel(kept)).structuredContent.state).toBe("completed");
  });
});

test("progress streams while the task works, and dropping the call loses no work", async () => {
  const params = { name: "front_desk", arguments: { message: "held cut" }, _meta: { progressToken: "p" } };
  const response = await post("/mcp", "tools/call", params);
  let seen = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    seen += text;
    if (seen.includes("Holding.")) break;
  }
  expect(seen).toMatch(/notifications\/progress.*"progress":1.*Holding\./);
  open("cut");
  const client = await modernClient(`${fleet.url}/mcp`, "alice-key");
  const list = await client.callTool({ name: "tasks__list", arguments: { agent: "front_desk" } });
  const { task } = list.structuredContent.tasks.find(({ request }) => request === "held cut");
  const result = await settled(client, client.callTool({ name: "tasks__check", arguments: { task } }));
  expect(result.structuredContent.text).toBe("released");
});

test("a call joins the client's trace, and one repeated under its key starts no second task", async () => {
  const traceId = "a".repeat(32);
  const _meta = { traceparent: `00-${traceId}-${"b".repeat(16)}-01`, "flotilla/idempotencyKey": "once" };
  const send = async () =>
    (
      await answerOf(
        await post("/mcp", "tools/call", { name: "front_desk", arguments: { message: "hi" }, _meta }),
      )
    ).result;
  const id = idOf(await send());
  expect(idOf(await send())).toBe(id);
  expect((await desk().call("GetTask", { id })).metadata.flotilla.traceId).toBe(traceId);
});

test("another caller can reach nothing of a task", async () => {
  const [alice, bob] = await Promise.all(
    ["alice-key", "bob-key"].map((key) => modernClient(`${fleet.url}/mcp`, key)),
  );
  const { task, question_id } = (await settled(alice, say(alice, "interview"))).structuredContent;
  for (const name of ["tasks__check", "tasks__answer", "tasks__cancel"]) {
    const result = await bob.callTool({ name, arguments: { task, question_id, answer: "Bob" } });
    expect(result._meta["flotilla/failure"].code).toBe("task_not_found");
  }
  await expect(bob.readResource({ uri: `flotilla://tasks/${task}` })).rejects.toThrow(/not found/);
  expect((await bob.listResources()).resources).toEqual([]);
});

test("a limited key, one agent's endpoint and a stranger each see only their part", async () => {
  expect(await names(await modernClient(`${fleet.url}/mcp`, "carol-key"))).toEqual([
    "adder",
    "open",
    ...TASK_TOOLS,
  ]);
  const one = await modernClient(`${fleet.url}/agents/adder/mcp/`, "alice-key");
  expect(await names(one)).toEqual(["adder", ...TASK_TOOLS]);
  await expect(say(one, "hi")).rejects.toThrow(/not found/);
  const stranger = await modernClient(`${fleet.url}/agents/open/mcp`);
  expect(await names(stranger)).toEqual(["open", ...TASK_TOOLS.slice(0, 3)]);
  const result = await settled(stranger, stranger.callTool({ name: "open", arguments: { message: "hi" } }));
  expect([result.structuredContent.text, (await stranger.listResources()).resources]).toEqual(["public", []]);
});

test.each([
  ["/mcp", { key: undefined }, 401],
  ["/mcp", { key: "wrong" }, 401],
  ["/agents/adder/mcp", { key: undefined }, 401],
  ["/agents/open/mcp", { key: "wrong" }, 401],
  ["/agents/front-desk/mcp", { key: "carol-key" }, 404],
  ["/agents/inner/mcp", {}, 404],
  ["/agents/nobody/mcp", {}, 404],
  ["/tools/nothing/mcp", {}, 404],
  ["/mcp", { headers: { origin: "https://evil.example" } }, 403],
  ["/tools/till/mcp", { headers: { origin: "https://evil.example" } }, 403],
])("%s with %j gives %i", async (path, options, status) => {
  expect((await post(path, "tools/list", {}, options)).status).toBe(status);
});

test("a JWT works for agents and for tool servers, as the same caller", async () => {
  const key = await new SignJWT({ iss: "https://id.example", aud: "fleet", sub: "dana" })
    .setProtectedHeader({ alg: "ES256" })
    .setExpirationTime("10m")
    .sign(signer.privateKey);
  const client = await modernClient(`${fleet.url}/mcp`, key);
  const { text } = (await settled(client, say(client, "caller"))).structuredContent;
  const { result } = await answerOf(await post("/tools/till/mcp", "tools/call", { name: "whoami" }, { key }));
  expect([text, result.structuredContent.caller.id]).toEqual([expect.stringContaining("dana"), text]);
});

test("a hub without OAUTH_KV offers no OAuth", async () => {
  const response = await post("/mcp", "tools/list", {}, { key: undefined });
  expect(response.headers.get("www-authenticate")).toBe('Bearer realm="flotilla"');
  expect((await fetch(`${fleet.url}/.well-known/oauth-authorization-server`)).status).toBe(404);
});

test.each([
  ["/mcp", "adder"],
  ["/tools/till/mcp", "add"],
])("the Inspector CLI lists and calls tools at %s", async (path, tool) => {
  const inspect = async (...args) => {
    const target = [
      "--cli",
      fleet.url + path,
      "--transport",
      "http",
      "--header",
      "Authorization: Bearer alice-key",
    ];
    const env = { ...process.env, HOME: fleet.persistTo };
    return (await promisify(execFile)("node_modules/.bin/mcp-inspector", [...target, ...args], { env }))
      .stdout;
  };
  expect(JSON.parse(await inspect("--method", "tools/list")).tools[0].name).toBe(tool);
  const result = await inspect("--method", "tools/call", "--tool-name", tool, "--tool-arg", "a=2", "b=3");
  expect(JSON.parse(result).content[0].text).toBe('{"sum":5}');
});
