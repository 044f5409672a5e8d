import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { startFleet, textOf } from "flotilla/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { call, caller, resultsOf, serve } from "./support.ts";

const fleet = await startFleet({
  workers: [caller, { ...caller, name: "open", define: { ACCESS: '"public"' } }],
  settings: { TOKEN_A: "secret-a", TOKEN_B: "secret-b" },
});
afterAll(() => fleet.stop());
const agent = fleet.agent();

const TOOLS = [
  { name: "read", annotations: { readOnlyHint: true } },
  { name: "set", annotations: { idempotentHint: true } },
  { name: "keyed", _meta: { "flotilla/deduplicates": true } },
  { name: "charge" },
].map((tool) => ({ ...tool, inputSchema: { type: "object" } }));

/** A server that lists one tool a page. A call answers with its number, once `work` is done. */
async function start(work = () => {}, options = {}) {
  let calls = 0;
  const served = await serve(() => {
    const server = new Server({ name: "faulty", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
      const page = Number(params?.cursor ?? 0);
      return { tools: [TOOLS[page]], nextCursor: TOOLS[page + 1] && String(page + 1) };
    });
    server.setRequestHandler(CallToolRequestSchema, async () => {
      const number = ++calls;
      return { content: [{ type: "text", text: (await work(number)) ?? String(number) }] };
    });
    return server;
  });
  onTestFinished(served.close);
  const config = { name: "faulty", url: served.url, ...options };
  const input = (...script) => ({ servers: [config], script });
  const run = async (...script) => resultsOf(await agent.send(input(...script)));
  return Object.assign(served, { config, input, run });
}

const hangFirst = (number) => (number === 1 ? new Promise(() => {}) : undefined);
const texts = (results) => results.flat().map((result) => result.text ?? result);

test("every page of tools is listed", async () => {
  const [tools] = await (await start()).run({ method: "tools" });
  expect(tools.map(({ name, repeatable }) => `${name} ${repeatable}`)).toEqual([
    "read true",
    "set true",
    "keyed true",
    "charge false",
  ]);
});

test("a tool with a faulty definition is repaired or left out, and takes no other with it", async () => {
  const server = await start();
  const anyOf = [{ type: "object", properties: { any: true } }];
  const tools = [
    { name: "bare", inputSchema: { anyOf }, outputSchema: { anyOf } },
    { name: "nulls", description: null, inputSchema: null, outputSchema: { type: "array" } },
    { name: "loose", inputSchema: anyOf[0] },
    { name: "text", inputSchema: { type: "string" } },
    { inputSchema: {} },
    null,
  ];
  server.intercept = ({ body: { id, method } }, response) =>
    method === "tools/list" && response.json({ jsonrpc: "2.0", id, result: { tools } });
  expect(await server.run({ method: "tools" }, call("nulls"))).toMatchObject([
    [{ name: "bare", inputSchema: { type: "object", anyOf } }, { name: "nulls" }, { name: "loose" }],
    { text: "1" },
  ]);
});

test("an expired session is replaced by one new one, and the calls succeed", async () => {
  const server = await start();
  await server.run(call("charge"));
  server.expireSessions();
  server.requests.length = 0;
  expect(texts(await server.run([call("charge"), call("charge"), call("charge")])).sort()).toEqual([
    "2",
    "3",
    "4",
  ]);
  expect(server.methods().filter((method) => method === "initialize")).toHaveLength(1);
});

test("while one of two servers is down the other works, and the first's tools return with it", async () => {
  const [flaky, steady] = await Promise.all([start(), start(undefined, { name: "steady" })]);
  const both = {
    servers: [flaky.config, steady.config],
    script: [[{ method: "tools" }, { on: 1, ...call("read") }]],
  };
  const run = async () => resultsOf(await agent.send(both))[0];
  flaky.intercept = (_, response) => response.sendStatus(503);
  for (const results of await Promise.all([run(), run()])) {
    expect(results).toMatchObject([{ error: "mcp_unavailable" }, { text: expect.any(String) }]);
  }
  flaky.requests.length = 0;
  expect((await flaky.run({ method: "tools" }))[0].message).toContain("times in a row, so it was not called");
  expect(flaky.requests).toEqual([]);
  flaky.intercept = undefined;
  await expect.poll(run, { interval: 500 }).toMatchObject([{ length: 4 }, { text: expect.any(String) }]);
});

test("identical reads in a task share a result, also across a pause, until a write or `fresh`", async () => {
  const server = await start();
  const read = call("read", { a: 1, b: 2 });
  const paused = await agent.send(
    server.input([read, call("read", { b: 2, a: 1 })], { ask: "Go on?" }, read),
  );
  expect(texts(resultsOf(await agent.answer(paused, "go")))).toEqual(["1", "1", "go", "1"]);
  const fresh = call("read", { a: 1, b: 2 }, { fresh: true });
  expect(texts(await server.run(read, call("read"), call("set"), read, read, fresh))).toEqual([..."234556"]);
});

test("no session is shared between callers or between credentials", async () => {
  const server = await start();
  const input = (token) => ({ servers: [{ ...server.config, token }], script: [call("read")] });
  await agent.send(input("TOKEN_A"));
  await agent.send(input("TOKEN_B"));
  await fleet.agent("caller", { key: fleet.keys.bob }).send(input("TOKEN_A"));
  const headers = server.calls("read").map(({ headers }) => headers);
  expect(headers.map(({ authorization }) => authorization.at(-1))).toEqual(["a", "b", "a"]);
  expect(new Set(headers.map((sent) => sent["mcp-session-id"])).size).toBe(3);
  expect(headers[0]).not.toHaveProperty("flotilla-context");
  expect(resultsOf(await agent.send(input("TOKEN_C")))).toMatchObject([{ error: "mcp_not_configured" }]);
});

test("strangers share no session, though they share an id", async () => {
  const server = await start();
  const stranger = fleet.agent("open", { key: null });
  for (const _ of [1, 2]) await stranger.send(server.input(call("read")));
  expect(new Set(server.calls("read").map(({ headers }) => headers["mcp-session-id"])).size).toBe(2);
});

test("the concurrency limit holds across tasks", async () => {
  let active = 0;
  let most = 0;
  const work = async () => {
    most = Math.max(most, ++active);
    await sleep(40);
    active--;
  };
  const server = await start(work, { name: "limited", concurrency: 2 });
  const results = await Promise.all([1, 2, 3, 4].map(() => server.run([call("set"), call("set")])));
  expect(new Set(results.flatMap(texts)).size).toBe(8);
  expect(most).toBeLessThanOrEqual(2);
});

test("calls that wait for the limit go in order of arrival, from any object, past one that is canceled", async () => {
  const gate = Promise.withResolvers();
  const server = await start(() => gate.promise, { name: "narrow", concurrency: 1 });
  const callers = [agent, fleet.agent("caller", { key: fleet.keys.bob })];
  for (const each of callers) await each.send(server.input({ method: "tools" }));
  const tasks = [];
  for (let place = 0; place < 8; place++) {
    const from = callers[place % 2];
    tasks.push([from, await from.send(server.input(call("set", { place })), { returnImmediately: true })]);
  }
  await callers[1].cancel(tasks[1][1]);
  gate.resolve();
  await Promise.all(tasks.map(([from, task]) => from.wait(task)));
  expect(server.calls("set").map(({ params }) => params.arguments.place)).toEqual([0, 2, 3, 4, 5, 6, 7]);
});

test("the lists of tools that are kept have a limit together, and the oldest goes first", async () => {
  const server = await start();
  const tools = [{ ...TOOLS[0], description: "x".repeat(3_000_000) }];
  server.intercept = ({ body: { id, method } }, response) =>
    method === "tools/list" && response.json({ jsonrpc: "2.0", id, result: { tools } });
  const listsAfter = async (token) => {
    resultsOf(await agent.send({ servers: [{ ...server.config, token }], script: [call("read")] }));
    return server.methods().filter((method) => method === "tools/list").length;
  };
  const lists = [];
  for (const token of ["TOKEN_A", "TOKEN_B", undefined, "TOKEN_B", "TOKEN_A"])
    lists.push(await listsAfter(token));
  expect(lists).toEqual([1, 2, 3, 3, 4]);
});

test("a 3 MB result is kept whole, and one over 16 MB is refused without a repeat", async () => {
  const server = await start((number) => "é".repeat(number === 1 ? 1_500_000 : 9_000_000));
  expect((await server.run(call("read")))[0].text).toBe("é".repeat(1_500_000));
  expect(await server.run(call("read"))).toMatchObject([{ error: "limit_exceeded" }]);
  expect(server.calls("read")).toHaveLength(2);
});

test("after a restart only a tool that cannot be repeated safely waits for a person", async () => {
  const names = ["read", "set", "keyed", "charge", "charge"];
  const servers = await Promise.all(names.map(() => start(hangFirst)));
  const tasks = await Promise.all(
    names.map((name, index) =>
      agent.send(servers[index].input(call(name, { sum: 5 })), { returnImmediately: true }),
    ),
  );
  await expect
    .poll(() => servers.every((server, index) => server.calls(names[index]).length === 1))
    .toBe(true);
  servers[4].intercept = (_, response) => response.sendStatus(503);
  await fleet.restart();
  const [read, set, keyed, approved, denied] = await Promise.all(tasks.map((task) => agent.wait(task)));

  expect([read, set, keyed].map(resultsOf).flatMap(texts)).toEqual(["2", "2", "2"]);
  const [before, after] = servers[2]
    .calls("keyed")
    .map(({ params }) => params._meta["flotilla/idempotencyKey"]);
  expect(after).toEqual(expect.any(String));
  expect(after).toBe(before);

  expect(approved.status.message.metadata.flotilla.question).toMatchObject({
    kind: "approval",
    action: { name: "faulty.charge", arguments: { sum: 5 } },
  });
  expect(texts(resultsOf(await agent.answer(approved, "approve")))).toEqual(["2"]);
  expect(resultsOf(await agent.answer(denied, "deny"))).toMatchObject([{ error: "tool_outcome_unknown" }]);
  expect(servers[4].calls("charge")).toHaveLength(1);
});

test.each([
  ["a broken connection", {}, (server) => server.cutConnections()],
  ["a time-out", { timeoutMs: 1500 }, () => {}],
])("%s gets the same care", async (_, options, disturb) => {
  await Promise.all(
    ["charge", "set"].map(async (name) => {
      const server = await start(hangFirst);
      await server.run({ method: "tools" });
      const task = await agent.send(server.input(call(name, {}, options)), { returnImmediately: true });
      await expect.poll(() => server.calls(name)).toHaveLength(1);
      disturb(server);
      const settled = await agent.wait(task);
      expect(textOf(settled).includes("may or may not have taken effect")).toBe(name === "charge");
      expect(server.calls(name)).toHaveLength(name === "charge" ? 1 : 2);
    }),
  );
});

test.each([
  [429, "TASK_STATE_COMPLETED"],
  [502, "TASK_STATE_INPUT_REQUIRED"],
])("a call that gets HTTP %i once leaves the task in %s", async (status, state) => {
  const server = await start();
  server.intercept = ({ body }, response) =>
    body?.method === "tools/call" && server.calls("charge").length === 1 && response.sendStatus(status);
  expect((await agent.send(server.input(call("charge")))).status.state).toBe(state);
});

test("cancelling the task cancels the call", async () => {
  const server = await start(hangFirst);
  const task = await agent.send(server.input(call("charge")), { returnImmediately: true });
  await expect.poll(() => server.calls("charge")).toHaveLength(1);
  await agent.cancel(task);
  await expect
    .poll(() => server.requests.at(-1))
    .toMatchObject({
      method: "notifications/cancelled",
      params: { requestId: server.calls("charge")[0].id },
    });
});

test("a call that may not be repeated trusts a key, and no hint", async () => {
  for (const name of ["set", "keyed"]) {
    const server = await start(hangFirst);
    const task = await agent.send(server.input(call(name, {}, { timeoutMs: 300, repeatable: false })));
    expect([textOf(task).includes("may or may not"), server.calls(name).length]).toEqual(
      name === "set" ? [true, 1] : [false, 2],
    );
  }
});

test("a result's number that would be rounded is refused, and one in a schema is no obstacle", async () => {
  const server = await start();
  const answers = {
    "tools/list":
      '{"tools":[{"name":"find","inputSchema":{"type":"object","properties":{"id":{"maximum":9223372036854775807}}}}]}',
    "tools/call": '{"content":[],"structuredContent":{"ids":[1,9007199254740993]}}',
  };
  server.intercept = ({ body: { id, method } }, response) =>
    answers[method] && response.type("json").send(`{"jsonrpc":"2.0","id":${id},"result":${answers[method]}}`);
  expect(await server.run(call("find"))).toEqual([
    {
      error: "inexact_number",
      message: expect.stringContaining("ran, but its result holds 9007199254740993 at $.ids[1]"),
    },
  ]);
});
