import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { startFleet } from "flotilla/testing";
import { afterAll, describe, expect, test } from "vitest";
import { agent, http, message, rpc } from "./support.ts";

const fleet = await startFleet({ workers: [agent("echo")], outbound: () => new Response() });
afterAll(() => fleet.stop());

const key = fleet.keys.alice;
const send = (fields) => ({
  jsonrpc: "2.0",
  id: 7,
  method: "SendMessage",
  params: { message: message("hi", fields) },
});
const call = (method, params) => ({ jsonrpc: "2.0", id: 7, method, params });
const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));

describe("a request that is refused", () => {
  test.each([
    ["broken JSON", '{"jsonrpc":', -32700, /not JSON/],
    ["an empty body", "", -32700, /empty/],
    ["bytes that are not UTF-8", Uint8Array.of(0x22, 0xff, 0x22), -32700, /UTF-8/],
    ["a batch", [call("GetTask", { id: "x" })], -32600, /batches/],
    ["another jsonrpc", { ...call("GetTask"), jsonrpc: "1.0" }, -32600, /jsonrpc must be/],
    ["an object as id", { ...call("GetTask"), id: {} }, -32600, /id must be/],
    ["an unknown method", call("Nope"), -32601, /no method "Nope"/],
    ["a 0.3 method", call("message/send"), -32601, /A2A-Version: 0.3/],
    ["params as a list", call("GetTask", ["x"]), -32602, /params must be an object/],
    ["no message", call("SendMessage", {}), -32602, /message is required/],
    ["no messageId", send({ messageId: "" }), -32602, /message\.messageId is required/],
    ["a 0.3 role", send({ role: "user" }), -32602, /message\.role must be one of ROLE_USER/],
    ["no parts", send({ parts: [] }), -32602, /message\.parts must hold at least one/],
    ["a number as text", send({ parts: [{ text: 1 }] }), -32602, /parts\[0\]\.text must be a string/],
    ["two contents", send({ parts: [{ text: "a", data: {} }] }), -32602, /exactly one of/],
    ["bad base64", send({ parts: [{ raw: "not base64!" }] }), -32602, /raw must be base64/],
    ["a long id", send({ contextId: "c".repeat(257) }), -32602, /contextId is over the limit of 256/],
    ["half a surrogate pair in an id", send({ messageId: "\ud800" }), -32602, /well-formed/],
    [
      "too many parts",
      send({ parts: Array(1001).fill({ text: "" }) }),
      -32602,
      /parts is over the limit of 1000/,
    ],
    ["deep nesting", send({ parts: [{ data: nested(64) }] }), -32602, /depth is over the limit of 64/],
    ["too many values", send({ parts: [{ data: Array(500_001).fill(0) }] }), -32602, /limit of 500000/],
    ["a negative history", call("GetTask", { id: "x", historyLength: -1 }), -32602, /historyLength must be/],
    ["a large page", call("ListTasks", { pageSize: 101 }), -32602, /pageSize must be .* 1 to 100/],
    ["an unknown state", call("ListTasks", { status: "DONE" }), -32602, /status must be one of/],
    [
      "a date that is none",
      call("ListTasks", { statusTimestampAfter: "2026-02-30T00:00:00Z" }),
      -32602,
      /time such as/,
    ],
    ["a made-up cursor", call("ListTasks", { pageToken: "nonsense" }), -32602, /pageToken/],
    [
      "a line break in a webhook's token",
      call("CreateTaskPushNotificationConfig", { taskId: "x", url: "https://example.com", token: "a\r\nb" }),
      -32602,
      /token must be printable/,
    ],
  ])("names the cause: %s", async (_name, body, code, cause) => {
    const { status, json, text } = await http(fleet.url, { key, body });
    expect([status, json.error.code, json.error.message]).toEqual([200, code, expect.stringMatching(cause)]);
    expect(text).not.toMatch(/\.js:\d|\.ts:\d/);
  });

  test.each([
    [{ role: "ROLE_USER" }, /role must be "user" or "agent"/],
    [{ parts: [{ kind: "file", file: {} }] }, /bytes or a URI/],
    [{ parts: [{ kind: "file", file: { bytes: "%%%" } }] }, /base64/],
    [{ parts: [{ kind: "text", text: 5 }] }, /must be a string/],
    [{ parts: [null] }, /parts\[0\] must be an object/],
  ])("names the cause in 0.3: %j", async (fields, cause) => {
    const params = { message: message("hi", { role: "user", ...fields }) };
    const { json } = await rpc(fleet.url, "message/send", params, { key, version: "" });
    expect(json.error).toMatchObject({ code: -32602, message: expect.stringMatching(cause) });
  });

  test("says which version it was taken for", async () => {
    const error = async (path, options) => (await http(fleet.url + path, { key, ...options })).json.error;
    expect(await error("", { body: send(), version: "" })).toMatchObject({
      code: -32601,
      message: expect.stringContaining("A2A-Version: 1.0"),
    });
    expect(await error("", { body: send(), version: "2.0" })).toMatchObject({ code: -32009 });
    expect(await error("/tasks", { version: "" })).toMatchObject({
      code: 400,
      details: [{ reason: "VERSION_NOT_SUPPORTED" }],
    });
    expect(await error("/tasks?A2A-Version=1.0.1", { version: "" })).toBeUndefined();
  });

  test("has REST's status and ErrorInfo", async () => {
    const missing = await http(`${fleet.url}/tasks/none`, { key });
    expect(missing.headers.get("content-type")).toBe("application/a2a+json");
    expect(missing.json.error).toMatchObject({
      code: 404,
      status: "NOT_FOUND",
      details: [
        {
          "@type": "type.googleapis.com/google.rpc.ErrorInfo",
          reason: "TASK_NOT_FOUND",
          domain: "a2a-protocol.org",
        },
      ],
    });
    const form = await http(`${fleet.url}/message:send`, {
      key,
      body: "a=1",
      headers: { "content-type": "text/plain" },
    });
    expect([form.status, form.json.error.details[0].reason]).toEqual([400, "CONTENT_TYPE_NOT_SUPPORTED"]);
    expect((await http(`${fleet.url}/tasks/%E0%A4`, { key })).status).toBe(400);
    expect((await http(`${fleet.url}/nothing`, {})).status).toBe(404);
  });

  test.each(["stated", "chunked"])("is too large, with its length %s", async (length) => {
    const blob = new Blob([new Uint8Array(24 * 1024 * 1024)]);
    const response = await fleet.fetch("/", {
      method: "POST",
      headers: { "a2a-version": "1.0" },
      body: length === "stated" ? blob : blob.stream(),
      duplex: "half",
    });
    expect([response.status, (await response.json()).error.message]).toEqual([
      413,
      expect.stringMatching(/16777216 bytes/),
    ]);
  });

  test.each([20e6, 1e9])("states a length of %i and sends nothing", async (length) => {
    const headers = { authorization: `Bearer ${key}`, "content-length": length };
    const pending = httpRequest(fleet.url, { method: "POST", headers });
    pending.flushHeaders();
    const [response] = await once(pending, "response");
    pending.destroy();
    expect(response.statusCode).toBe(413);
  });

  test("stores nothing", async () => {
    expect((await fleet.agent().call("ListTasks")).totalSize).toBe(0);
  });
});

test("all that ProtoJSON allows is understood, and unknown fields are dropped", async () => {
  const parts = [
    { text: `"[${"[".repeat(100)}\\`, data: null, media_type: "text/markdown", colour: "red" },
    { raw: "_-8" },
    { raw: "AAAA\nAAAA\n" },
    { data: nested(58) },
  ];
  const body = {
    message: { message_id: "proto", role: 1, parts, context_id: "", taskId: null, extra: 1 },
    configuration: { history_length: "5" },
  };
  const { json } = await http(`${fleet.url}/message%3Asend`, { key, body: `\ufeff${JSON.stringify(body)}` });
  expect(json.task.history[0]).not.toHaveProperty("extra");
  expect(json.task.history[0].parts).toEqual([
    { text: parts[0].text, mediaType: "text/markdown" },
    { raw: "_-8" },
    { raw: "AAAAAAAA" },
    parts[3],
  ]);
});
