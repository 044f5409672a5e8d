// Against a tool server of the fleet, in the 2026-07-28 protocol: over its binding, and by its URL.
import { mcpServer } from "flotilla/mcp";
import { startFleet, textOf } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { call, caller, resultsOf } from "./support.ts";

const modern = { name: "modern", kind: "tools", main: new URL("fixtures/modern.ts", import.meta.url) };
const key = "a-key-that-only-this-test-knows";
/** Of the requests that were sent by URL. */
const methods = [];
const fleet = await startFleet({
  workers: [{ ...caller, tools: ["modern"] }, modern],
  settings: { API_KEYS: `alice:${key},bob:${key}-too`, BOBS_KEY: `${key}-too`, ROLES: "bob:hr" },
  outbound(request) {
    methods.push(request.headers.get("mcp-method"));
    return fetch(request);
  },
});
afterAll(() => fleet.stop());

const alice = fleet.agent("caller", { key });
const bob = fleet.agent("caller", { key: `${key}-too` });
const input = (server, ...script) => ({ servers: [server], script });

test("over a binding the server knows whose work it is", async () => {
  for (const [name, agent] of Object.entries({ alice, bob })) {
    const [{ data }] = resultsOf(await agent.send(input("modern", call("whoami"))));
    expect(data).toEqual({ caller: name, chain: ["caller"], sibling: true });
  }
});

test("by URL it knows only the credential", async () => {
  const server = { name: "outside", url: `${fleet.urlOf("modern")}/mcp` };
  const [{ data }] = resultsOf(await alice.send(input({ ...server, token: "BOBS_KEY" }, call("whoami"))));
  expect(data).toMatchObject({ caller: "bob", sibling: false });
  expect(resultsOf(await alice.send(input(server, call("whoami"))))).toMatchObject([
    { error: "mcp_unauthorized" },
  ]);
});

test("a second caller's first call is one request", async () => {
  const server = { name: "common", url: `${fleet.urlOf("modern")}/mcp`, token: "BOBS_KEY" };
  methods.length = 0;
  for (const agent of [alice, bob]) resultsOf(await agent.send(input(server, call("whoami"))));
  expect(methods).toEqual(["server/discover", "tools/list", "tools/call", "tools/call"]);
});

test("callers with other roles are not given each other's list", async () => {
  const seen = [];
  for (const agent of [bob, alice, bob]) {
    const [tools] = resultsOf(await agent.send(input("modern", { method: "tools" })));
    seen.push(tools.some(({ name }) => name === "payroll"));
  }
  expect(seen).toEqual([true, false, true]);
});

test("a server that is not bound is named", async () => {
  expect(resultsOf(await alice.send(input("other", call("x"))))).toMatchObject([{ error: "not_bound" }]);
});

test("a question's answer goes back with the server's state, also after a restart", async () => {
  const asked = await alice.send(input("modern", call("book")));
  expect(textOf(asked)).toBe('modern asks: How many seats?\nAnswer with seats, or "decline".');
  await fleet.restart();
  const again = await alice.answer(asked, "nine");
  expect(textOf(again)).toContain("does not fit");
  expect(resultsOf(await alice.answer(again, "4"))[0].data).toEqual({ seats: 4, state: "held-17" });
});

test("the agent can answer a question itself, and the caller is asked if that does not fit", async () => {
  const book = (seats) => alice.send(input("modern", { ...call("book"), answer: { seats } }));
  expect(resultsOf(await book(2))[0].data.seats).toBe(2);
  expect((await book(7)).status.state).toBe("TASK_STATE_INPUT_REQUIRED");
});

test.each([
  ["https://example.com/mcp", "A URL goes in"],
  [{ name: "a" }, "url must be"],
  [{ name: "a", url: "https://example.com", token: "sk-123" }, "name of a secret"],
  [{ name: "a", url: "https://example.com", concurrency: 0 }, "concurrency"],
  [{ name: "a", url: "https://example.com", oauth: {} }, "redirectUrl or a clientSecret"],
  [{ name: "a", url: "https://example.com", oauth: { clientSecret: "S" } }, "oauth.issuer"],
])("the definition %j is refused at once", (definition, problem) => {
  expect(() => mcpServer(definition)).toThrow(problem);
});
