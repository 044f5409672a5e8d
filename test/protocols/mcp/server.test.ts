import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { startFleet } from "flotilla/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { listToolServers } from "../../../src/protocols/mcp/directory.ts";
import { CONTEXT_HEADER, encodeContext, TOOLS_URL } from "../../../src/protocols/mcp/wire.ts";
import { labWorker } from "../../lab/lab.ts";
import { answerOf, CLIENTS, mcpRequest, textIn } from "./support.ts";

const main = new URL("fixtures/till.ts", import.meta.url);
const small = (name, access) =>
  labWorker(name, new URL("fixtures/small.ts", import.meta.url), { kind: "tools", options: { access } });

let fleet;
beforeAll(async () => {
  fleet = await startFleet({
    workers: [
      { kind: "hub" },
      { name: "till", kind: "tools", main },
      small("open", "public"),
      small("inner", "siblings"),
    ],
    settings: {
      API_KEYS: "alice:alice-key,carol/open:carol-key",
      MCP_ORIGINS: "https://App.example.com/, other.example",
    },
  });
});
afterAll(() => fleet?.stop());

const post = (url, method, params, options) =>
  fetch(url, mcpRequest(method, params, { key: "alice-key", ...options }));
const till = () => `${fleet.urlOf("till")}/mcp`;
const context = { caller: { id: "dave" }, chain: ["support", "orders"] };

async function asSibling(server, method, params) {
  const headers = { [CONTEXT_HEADER]: encodeContext(context) };
  const env = await fleet.env("hub");
  return answerOf(await env[`TOOLS_${server}`].fetch(TOOLS_URL, mcpRequest(method, params, { headers })));
}

describe.each(CLIENTS)("a %s client", (era, connect) => {
  let client;
  beforeAll(async () => {
    client = await connect(`${fleet.url}/tools/till/mcp`, "alice-key");
  });
  afterAll(() => client.close());

  test("lists tools with schemas, annotations and whether they deduplicate", async () => {
    const tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
    expect(tools.add).toMatchObject({
      inputSchema: { required: ["a", "b"] },
      outputSchema: { required: ["sum"] },
      annotations: { readOnlyHint: true },
    });
    expect(tools.add._meta).toBeUndefined();
    expect(tools.pay._meta).toEqual({ "flotilla/deduplicates": true });
    expect(tools.refund).toBeUndefined();
  });

  test("gets structured output, without the fields that the schema lacks", async () => {
    const result = await client.callTool({ name: "add", arguments: { a: 1, b: 2 } });
    expect([result.structuredContent, textIn(result)]).toEqual([{ sum: 3 }, '{"sum":3}']);
    const list = await client.callTool({ name: "list" });
    expect(list.structuredContent).toEqual(era === "2026" ? [1, 2] : { result: [1, 2] });
  });

  test("gets files", async () => {
    expect((await client.callTool({ name: "files" })).content).toMatchObject([
      { text: "Attached." },
      { resource: { uri: "file:///a%20b.pdf", mimeType: "application/pdf", blob: btoa("%PDF") } },
      { type: "resource_link", uri: "https://example.com/page" },
    ]);
  });

  test("gets a tool error that names a bad field, and a handler's own refusal", async () => {
    const bad = await client.callTool({ name: "add", arguments: { a: 1, b: "two" } });
    expect([bad.isError, textIn(bad)]).toEqual([true, expect.stringMatching(/\bb: .*expected number/)]);
    expect(await client.callTool({ name: "refuse" })).toMatchObject({
      isError: true,
      content: [{ text: "The till is closed. Come back at nine." }],
      _meta: { "flotilla/failure": { code: "till_closed" } },
    });
  });

  test("lists and reads resources", async () => {
    expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual([
      "till://hours",
      "receipt://r1",
    ]);
    expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([
      { uriTemplate: "receipt://{id}" },
    ]);
    const { contents } = await client.readResource({ uri: "receipt://A%20b" });
    expect(JSON.parse(contents[0].text)).toEqual({ id: "A b", reader: "alice" });
    for (const uri of ["receipt://none", "receipt://%E0", "other://x"]) {
      await expect(client.readResource({ uri })).rejects.toThrow(/not found/);
    }
  });

  test("lists, gets and completes prompts", async () => {
    expect((await client.listPrompts()).prompts).toMatchObject([
      {
        name: "greet",
        arguments: [{ name: "name", description: "Who it is", required: true }, { required: false }],
      },
    ]);
    const { messages } = await client.getPrompt({ name: "greet", arguments: { name: "Kim" } });
    expect(messages).toEqual([{ role: "user", content: { type: "text", text: "Greet Kim." } }]);
    await expect(client.getPrompt({ name: "greet" })).rejects.toThrow(/name: /);
    const complete = async (ref, name, value) =>
      (await client.complete({ ref, argument: { name, value }, context: { arguments: { name: "Kim" } } }))
        .completion;
    expect((await complete({ type: "ref/prompt", name: "greet" }, "tone", "w")).values).toEqual([
      "warm to Kim",
    ]);
    expect((await complete({ type: "ref/prompt", name: "greet" }, "constructor", "")).values).toEqual([]);
    const many = await complete({ type: "ref/resource", uri: "receipt://{id}" }, "id", "r");
    expect([many.values.length, many.total, many.hasMore]).toEqual([100, 150, true]);
  });
});

describe("what is kept for siblings", () => {
  const hidden = [
    ["tools/call", { name: "refund", arguments: { order: "1" } }],
    ["resources/read", { uri: "safe://main" }],
    ["prompts/get", { name: "close" }],
    [
      "completion/complete",
      { ref: { type: "ref/resource", uri: "safe://{door}" }, argument: { name: "door", value: "" } },
    ],
  ];

  test.each(hidden)("%s is not found from outside, whatever the headers claim", async (method, params) => {
    const headers = { [CONTEXT_HEADER]: encodeContext(context), "flotilla-base-url": "https://tools.fleet" };
    for (const url of [till(), `${fleet.url}/tools/till/mcp`]) {
      expect((await answerOf(await post(url, method, params, { headers }))).error.message).toMatch(
        /not found/,
      );
      expect((await post(url, method, params, { headers, key: undefined })).status).toBe(401);
    }
    expect((await asSibling("TILL", method, params)).error).toBeUndefined();
  });

  test("the public entrypoint trusts no host name", async () => {
    const worker = await fleet.miniflare.getWorker("flotilla-till");
    const headers = { [CONTEXT_HEADER]: encodeContext(context) };
    expect((await worker.fetch(TOOLS_URL, mcpRequest("tools/list", {}, { headers }))).status).toBe(401);
  });

  test("a sibling lists it, and its handlers know the caller and the chain", async () => {
    expect((await asSibling("TILL", "tools/list")).result.tools.map(({ name }) => name)).toContain("refund");
    const traceparent = `00-${"a".repeat(32)}-${"b".repeat(16)}-01`;
    const { result } = await asSibling("TILL", "tools/call", { name: "whoami", _meta: { traceparent } });
    expect(result.structuredContent).toMatchObject({ ...context, sibling: true, traceparent });
    const headers = { [CONTEXT_HEADER]: encodeContext(context) };
    const outside = await answerOf(
      await post(`${fleet.url}/tools/till/mcp`, "tools/call", { name: "whoami" }, { headers }),
    );
    expect(outside.result.structuredContent).toMatchObject({
      caller: { id: "alice" },
      sibling: false,
      chain: [],
    });
  });
});

describe("admission", () => {
  test.each([
    ["till", "wrong", 401],
    ["till", "carol-key", 403],
    ["inner", "alice-key", 403],
    ["open", undefined, 200],
  ])("%s with the key %s gives %i", async (name, key, status) => {
    expect((await post(`${fleet.url}/tools/${name}/mcp`, "tools/list", {}, { key })).status).toBe(status);
  });

  test("the hub's directory shows a caller what is open to them", async () => {
    const env = await fleet.env("hub");
    const listed = await listToolServers(env, { id: "alice" });
    expect(listed.map(({ name }) => name)).toEqual(["open", "till"]);
    expect(JSON.stringify(listed[1])).toMatch(/"pay"/);
    expect(JSON.stringify(listed[1])).not.toMatch(/refund/);
    expect(await listToolServers(env, { id: "carol", allow: [] })).toMatchObject([{ name: "open" }]);
  });

  test("strangers share a caller, so their idempotency keys must be long", async () => {
    const call = async (key) => {
      const params = { name: "who", _meta: { "flotilla/idempotencyKey": key } };
      return textIn(
        (await answerOf(await post(`${fleet.url}/tools/open/mcp`, "tools/call", params, { key: undefined })))
          .result,
      );
    };
    expect([await call("1"), await call(crypto.randomUUID())]).toEqual([
      expect.stringMatching(/16 to 256/),
      "public",
    ]);
  });

  test("a server for siblings serves them", async () => {
    expect(textIn((await asSibling("INNER", "tools/call", { name: "who" })).result)).toBe("dave");
  });

  test.each([
    ["https://evil.example", 403],
    ["null", 403],
    ["https://app.example.com.evil.example", 403],
    ["https://app.example.com", 200],
    ["https://other.example", 200],
    ["http://localhost:6274", 200],
  ])("the origin %s gives %i", async (origin, status) => {
    const response = await post(till(), "tools/list", {}, { headers: { origin } });
    expect(response.status).toBe(status);
    expect(response.headers.get("access-control-allow-origin")).toBe(status === 200 ? origin : null);
  });

  test("a preflight needs no key", async () => {
    const headers = { origin: "https://other.example", "access-control-request-headers": "mcp-param-region" };
    const response = await fetch(till(), { method: "OPTIONS", headers });
    expect([response.status, response.headers.get("access-control-allow-headers")]).toEqual([
      204,
      "mcp-param-region",
    ]);
  });
});

describe("raw requests", () => {
  const send = (body) => {
    const headers = {
      authorization: "Bearer alice-key",
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    };
    return fetch(till(), { method: "POST", headers, body });
  };

  test.each([
    ["{", 400, /not JSON/],
    ["", 400, /JSON-RPC/],
    ["[null]", 400, /JSON-RPC/],
    ["[".repeat(100) + "]".repeat(100), 400, /nesting depth/],
  ])("a malformed body (%#) is refused with its cause", async (body, status, message) => {
    const response = await send(body);
    expect([response.status, (await response.json()).error.message]).toEqual([
      status,
      expect.stringMatching(message),
    ]);
  });

  test("an oversized body is refused before it has been sent", async () => {
    const { headers } = mcpRequest("tools/list", {}, { key: "alice-key" });
    const sending = request(till(), {
      method: "POST",
      headers: { ...headers, "content-length": 17_000_000 },
    });
    sending.write("{");
    const [response] = await once(sending, "response");
    expect([response.statusCode, (await json(response)).error.message]).toEqual([
      413,
      expect.stringMatching(/limit/),
    ]);
    sending.destroy();
  });

  test("a 2025-03-26 batch reaches each of its tools", async () => {
    const call = (id, name, args) => ({
      jsonrpc: "2.0",
      id,
      method: "tools/call",
      params: { name, arguments: args },
    });
    const text = await (
      await send(JSON.stringify([call(1, "add", { a: 2, b: 2 }), call(2, "list", {})]))
    ).text();
    expect(text).toContain('"sum":4');
    expect(text).toContain('"result":[1,2]');
  });
});

test("a deployed server allows pages of its own host, and of no other local one", async () => {
  await fleet.restart({ local: false });
  const statusFrom = async (origin) => (await post(till(), "tools/list", {}, { headers: { origin } })).status;
  expect([await statusFrom(new URL(till()).origin), await statusFrom("http://[::1]:3000")]).toEqual([
    200, 403,
  ]);
});
