import { textOf } from "flotilla/testing";
import { expect, test } from "vitest";
import { labWorker, startLab } from "../../lab/lab.ts";

const main = new URL("fixtures/agent.ts", import.meta.url);
const { fleet } = await startLab([
  labWorker("billing", main, { options: { description: "Explains invoices.", tags: ["money"] } }),
  labWorker("weather", main, { options: { description: "Forecasts rain." } }),
  labWorker("inner", main, { options: { access: "siblings" } }),
]);
const hub = fleet.urlOf("hub");
const listed = async (query = "", init = {}) =>
  (await (await fleet.fetch(`${hub}/agents${query}`, init)).json()).agents.map((card) => card.name);

test("/agents lists the cards that the caller may use, with URLs on the hub", async () => {
  const { agents } = await (await fleet.fetch(`${hub}/agents`)).json();
  expect(agents.map((card) => card.supportedInterfaces[0].url.replace(/\/$/, ""))).toEqual([
    `${hub}/agents/billing`,
    `${hub}/agents/weather`,
  ]);
  expect((await fetch(`${hub}/agents`)).status).toBe(401);
});

test("/agents is searched by text and by tag", async () => {
  expect([await listed("?q=Invoice"), await listed("?tag=MONEY"), await listed("?q=rain&tag=money")]).toEqual(
    [["billing"], ["billing"], []],
  );
});

test("a call through the hub reaches the same task as a direct one", async () => {
  const task = await fleet.agent("weather", { viaHub: true }).send("hi");
  expect(textOf(await fleet.agent("weather").get(task))).toBe("weather for alice");
});

test.each(["/agents/nobody/", "/tools/billing/mcp", "/agents/BILLING/", "/", "/agents/%ff/"])(
  "%s is not found",
  async (path) => {
    expect((await fleet.fetch(hub + path, { method: "POST", body: "{}" })).status).toBe(404);
  },
);

test.each(["/agents/billing", "/agents/billing//operations.fleet/", "/agents/billing/@operations.fleet/"])(
  "a request to %s cannot pose as a sibling's",
  async (path) => {
    const body = JSON.stringify({ name: "ListTasks", params: {}, context: { caller: { id: "alice" } } });
    const response = await fetch(hub + path, { method: "POST", body });
    expect([401, 404]).toContain(response.status);
  },
);
