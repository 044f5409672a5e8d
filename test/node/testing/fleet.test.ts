import { startFleet } from "flotilla/testing";
import { afterAll, beforeAll, expect, test } from "vitest";

const counter = new URL("fixtures/counter/wrangler.toml", import.meta.url);
const caller = (prefix) => ({
  name: "caller",
  kind: "tools",
  agents: ["counter"],
  main: new URL("fixtures/caller.ts", import.meta.url),
  define: { PREFIX: JSON.stringify(prefix) },
});

let fleet;
const json = async (path) => (await fleet.fetch(path)).json();
const text = async (url) => (await fetch(url)).text();

beforeAll(async () => {
  fleet = await startFleet({
    workers: [counter, caller("old ")],
    inspect: true,
    outbound: async (request) => new Response(`${request.url} ${await request.text()}`),
  });
});
afterAll(() => fleet.stop());

test("bundles with the rules, aliases and definitions of the wrangler.toml", async () => {
  const seen = await json("/");
  expect(seen).toMatchObject({ greeting: "hello/there", note: "# Note\n", build: "defined", colour: "red" });
  expect(seen.bindings).toEqual(expect.arrayContaining(["API_KEYS", "WEBHOOK_SECRET", "FLOTILLA_LOCAL"]));
  expect(seen.bindings).not.toContain("AGENT_ABSENT");
  expect(seen.bindings).not.toContain("ELSEWHERE");
});

test("stubs outbound requests, runs cron triggers and keeps logs", async () => {
  expect(await text(`${fleet.url}/out`)).toBe("https://example.test/x sent");
  await fleet.cron("counter", "0 6 * * *");
  await expect.poll(() => fleet.logs).toContain("cron 0 6 * * *");
});

test("an evicted object loses its memory and keeps its storage", async () => {
  await json("/count");
  expect(await json("/count")).toEqual({ stored: 2, inMemory: 2 });
  await fleet.evict("counter");
  await fleet.evict("counter");
  expect(await json("/count")).toEqual({ stored: 3, inMemory: 1 });
  expect(await fleet.sql("counter", "SELECT count(*) AS n FROM hits WHERE n = ?", [1])).toEqual([{ n: 3 }]);
});

test("restarts on the same ports and storage, with other code and settings, and migrates once", async () => {
  const [url, direct] = [fleet.url, fleet.urlOf("caller")];
  const { stored } = await json("/count");
  expect(await text(direct)).toBe("old counter");
  await fleet.kill();
  await expect(fetch(url)).rejects.toThrow();

  await fleet.restart({ workers: [counter, caller("new ")], settings: { COLOUR: "blue" }, local: false });
  expect(await text(direct)).toBe("new counter");
  expect(await json(`${url}/count`)).toEqual({ stored: stored + 1, inMemory: 1 });
  const seen = await json("/");
  expect(seen.colour).toBe("blue");
  expect(seen.bindings).not.toContain("FLOTILLA_LOCAL");
  const { DB } = await fleet.env("counter");
  expect((await DB.prepare("SELECT name FROM fruit").all()).results).toEqual([{ name: "fig; ripe" }]);
});

test("a stub can let a request with a body through", async () => {
  await fleet.restart({ outbound: (request) => fetch(new Request(fleet.urlOf("caller"), request)) });
  expect(await text(`${fleet.url}/out`)).toMatch(/counter$/);
});

test.for([
  [[{ name: "a", source: "export default {" }], /a does not build/],
  [[{ ...caller(""), agents: ["b"] }], /AGENT_B, which is not in the fleet/],
  [
    [{ name: "a", kind: "tools", source: 'throw new Error("at start-up"); export default {}' }],
    /at start-up/,
  ],
  [["nowhere/wrangler.toml"], /There is no .*nowhere/],
  [[counter, counter], /different names/],
])("a fleet that cannot start says why: %#", async ([workers, message]) => {
  await expect(startFleet({ workers })).rejects.toThrow(message);
});
