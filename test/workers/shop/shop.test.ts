import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { startFleet } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";

const fleet = await startFleet({
  workers: [{ kind: "hub" }, "workers/shop/wrangler.toml"],
  settings: { ROLES: "bob:backend" },
});
afterAll(() => fleet.stop());

async function connect(key, headers) {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${key}`, ...headers } };
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${fleet.url}/tools/shop/mcp`), { requestInit }),
  );
  return client;
}

const alice = await connect(fleet.keys.alice);
const [ann, bo] = await Promise.all(
  ["ann", "bo"].map((name) => connect(fleet.keys.bob, { "flotilla-on-behalf-of": name })),
);
const call = async (name, args = {}, client = alice) =>
  (await client.callTool({ name, arguments: args })).structuredContent;

test.each([
  ["2024001", { status: "overdue", daysSincePaid: 14, total: "59.00 USD", tracking: null }],
  ["2024002", { status: "shipped", tracking: expect.stringMatching(/^1Z/) }],
  ["2024009", { status: "paid", daysSincePaid: 7 }],
  ["2024010", { status: "overdue", daysSincePaid: 8 }],
  ["2024005", { status: "unpaid", daysSincePaid: null }],
  ["2024006", { status: "refunded" }],
  ["1", null],
])("order %s is %j", async (orderId, order) => {
  expect(await call("order_status", { orderId })).toMatchObject({ order });
});

test("only an order that has shipped has a shipment", async () => {
  expect(await call("shipping_status", { orderId: "2024004" })).toMatchObject({
    shipment: { carrier: "DHL", delivered: true },
  });
  expect(await call("shipping_status", { orderId: "2024001" })).toEqual({ shipment: null });
});

test("a conversation makes one ticket, which its customer and staff see", async () => {
  const text = "'); DROP TABLE tickets; --";
  const file = (client, more) =>
    call("open_ticket", { orderIds: ["2024001"], text, conversation: "c", ...more }, client);
  const { ticket } = await file(ann);
  expect(await file(ann, { text: "Well?", needsPerson: true })).toEqual({ ticket });
  const filed = { ticket, text: `${text}\n\nWell?`, orderIds: "2024001", status: "needs a person" };
  expect(await call("list_tickets")).toMatchObject({ tickets: [filed] });
  expect(await call("list_tickets", {}, bo)).toEqual({ tickets: [] });
  expect((await file(bo)).ticket).not.toBe(ticket);
  expect(await call("list_tickets", {}, ann)).toMatchObject({ tickets: [filed] });
});

test("a customer finds no trace of another's order, by any tool, resource or prompt", async () => {
  const input = { orderId: "2024002" };
  expect((await call("order_status", input, ann)).order.carrier).toBe("UPS");
  expect(await call("order_status", input, bo)).toEqual({ order: null });
  expect(await call("shipping_status", input, bo)).toEqual({ shipment: null });
  await expect(bo.readResource({ uri: "order://2024002" })).rejects.toThrow("order://2024002");
  const { messages } = await bo.getPrompt({ name: "explain_order", arguments: input });
  expect(messages[0].content.text).toContain("There is no order 2024002.");
});

test("an outsider can neither see nor call the refund", async () => {
  expect((await alice.listTools()).tools.map(({ name }) => name)).not.toContain("refund_order");
  await expect(call("refund_order", { orderId: "2024001" })).rejects.toThrow("refund_order");
  expect((await call("order_status", { orderId: "2024001" })).order.status).toBe("overdue");
});

test("an order is a resource, and the subject of a prompt", async () => {
  const { contents } = await alice.readResource({ uri: "order://2024002" });
  expect(JSON.parse(contents[0].text)).toMatchObject({ id: "2024002", carrier: "UPS" });
  await expect(alice.readResource({ uri: "order://1" })).rejects.toThrow("order://1");
  const { messages } = await alice.getPrompt({ name: "explain_order", arguments: { orderId: "2024001" } });
  expect(messages[0].content.text).toContain('"daysSincePaid":14');
});
