import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { scriptedModel, startFleet, textOf } from "flotilla/testing";
import { afterAll, beforeEach, expect, test } from "vitest";
import { serve } from "../mcp-client/support.ts";
import { call, failureOf, fixture, last, listen, questionOf, resultsIn, using } from "./support.ts";

const LONG = "a".repeat(69);
const plain = { type: "object" };
const branch = (name: string) => ({
  type: "object",
  properties: { [name]: { type: "string" } },
  required: [name],
});
const TOOLS = [
  ...["files.read", "files_read", `${LONG}1`, `${LONG}2`, "big"].map((name) => ({
    name,
    inputSchema: plain,
  })),
  { name: "wipe", inputSchema: plain, annotations: { destructiveHint: true } },
  { name: "either", inputSchema: { anyOf: [branch("id"), branch("email")] } },
  {
    name: "tree",
    inputSchema: {
      type: "object",
      properties: { root: { $ref: "#/$defs/node" } },
      $defs: {
        node: {
          type: "object",
          properties: { children: { type: "array", items: { $ref: "#/$defs/node" } } },
        },
      },
    },
  },
];
const BIG = JSON.stringify({
  rows: Array.from({ length: 100_000 }, (_, id) => ({ id, note: id === 99_000 ? "needle" : "plain hay" })),
});

const ran = [];
let flakyIsUp = false;
const servers = await listen(async (request, response) => {
  if (request.url === "/flaky" && !flakyIsUp) return response.writeHead(503).end();
  const server = new Server({ name: "odd", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: TOOLS }));
  server.setRequestHandler(CallToolRequestSchema, ({ params: { name } }) => {
    ran.push(`${request.url}/${name}`);
    return { content: [{ type: "text", text: name === "big" ? BIG : `ran ${name}` }] };
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
const everything = await serve(() => createServer().server);
const model = await scriptedModel();
const fleet = await startFleet({
  workers: [{ name: "operator", main: fixture("operator") }],
  settings: { ...model.vars, SERVERS: servers.url, EVERYTHING: everything.url },
});
const agent = fleet.agent();
afterAll(() => Promise.all([fleet.stop(), model.close(), servers.close(), everything.close()]));
beforeEach(() => ran.splice(0));

test("names with dots, of 70 characters, or equal across servers each reach their own tool", async () => {
  const callable = ({ tools }) => tools.filter((name) => /__(?!big|wipe)/.test(name));
  model.script((request) => ({ toolCalls: callable(request).map((name) => ({ name })) }), "Done.");
  await agent.send("Go.");
  for (const name of model.requests[0].tools) expect(name).toMatch(/^[a-zA-Z][\w-]{0,63}$/);
  const names = TOOLS.map(({ name }) => name).filter((name) => !["big", "wipe"].includes(name));
  expect(ran.sort()).toEqual(
    ["/one/", "/two/"].flatMap((server) => names.map((name) => server + name)).sort(),
  );
});

test("a recursive $ref and a bare anyOf reach the provider as plain objects", async () => {
  model.script("Done.");
  await agent.send("Go.");
  const { tools } = model.requests[0].body;
  const schemaOf = (name: string) => tools.find((tool) => tool.function.name === name).function.parameters;
  expect(JSON.stringify(tools)).not.toContain("$ref");
  expect(schemaOf("one__tree").properties.root.properties.children).toEqual({ type: "array", items: {} });
  expect(schemaOf("one__either")).toEqual({
    type: "object",
    properties: { id: { type: "string" }, email: { type: "string" } },
    required: [],
  });
});

test("a 3 MB result is stored whole, summarized, readable, and leaves the conversation usable", async () => {
  expect(BIG.length).toBeGreaterThan(3_000_000);
  const read = (more) => (request) =>
    call("read_result", { reference: /reference "(\w+)"/.exec(resultsIn(request)[0])[1], ...more });
  model.script(
    call("one__big"),
    read({ search: "NEEDLE" }),
    "Found.",
    read({ offset: BIG.length - 40 }),
    "End.",
  );
  const { contextId } = await agent.send("Go.");
  expect(textOf(await agent.send("And the end?", { contextId }))).toBe("End.");
  const [summary, found, end] = resultsIn(model.requests[4]);
  expect(summary).toContain("{rows: [100000 items like {id: number, note: string}]}");
  expect(found).toContain('{"id":99000,"note":"needle"}');
  expect(end).toBe(`${BIG.slice(-40)}\n[That is the end.]`);
  expect(JSON.stringify(model.requests[4].body.messages).length).toBeLessThan(6000);
});

test("a tool that its server marks destructive needs approval", async () => {
  model.script(call("two__wipe", { all: true }), last);
  const paused = await agent.send("Go.");
  expect([questionOf(paused).action, ran]).toEqual([{ name: "two/wipe", arguments: { all: true } }, []]);
  expect(textOf(await agent.answer(paused, "approve"))).toBe("ran wipe");
  expect(ran).toEqual(["/two/wipe"]);
});

test("enabledTools takes a server's tool, or all of a server's", async () => {
  model.script("Done.");
  await agent.send("Go.", using("some"));
  const count = (prefix: string) => model.requests[0].tools.filter((name) => name.startsWith(prefix)).length;
  expect([count("one__"), count("two__")]).toEqual([1, TOOLS.length]);
});

test.each([
  ["misspeltTool", "one/wipes"],
  ["misspeltServer", "uno/big"],
])("%s fails the task rather than leave a tool unguarded", async (loop, name) => {
  model.script("Never.");
  expect(failureOf(await agent.send("Go.", using(loop))).message).toContain(name);
  expect(model.requests).toEqual([]);
});

test("while one server is down the other's tools work, and its own return", async () => {
  const recover = () => {
    flakyIsUp = true;
    return call("one__files_read");
  };
  model.script(recover, call("flaky__files_read"), "Done.");
  expect(textOf(await agent.send("Go.", using("flaky")))).toBe("Done.");
  expect(model.requests.map(({ system }) => system.includes("down for now:\n- flaky"))).toEqual([
    true,
    false,
    false,
  ]);
  expect(ran).toEqual(["/one/files_read", "/flaky/files_read"]);
});

test("a third party's text, structured content and image each reach the model once", async () => {
  const toolCalls = [
    { name: "everything__get-sum", input: { a: 2, b: 40 } },
    { name: "everything__get-structured-content", input: { location: "Chicago" } },
    { name: "everything__get-tiny-image" },
  ];
  model.script({ toolCalls }, "Done.");
  await agent.send("Go.", using("everything"));
  const [sum, weather] = resultsIn(model.requests[1]);
  expect(sum).toContain("42");
  expect(JSON.parse(weather)).toHaveProperty("temperature");
  expect(JSON.stringify(model.requests[1].body).match(/iVBOR/g)).toHaveLength(1);
});
