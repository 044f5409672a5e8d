import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { startFleet } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";

const fleet = await startFleet({ workers: [{ kind: "hub" }, "workers/shop/wrangler.toml"] });
afterAll(() => fleet.stop());

async function connect(key) {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${fleet.url}/tools/shop/mcp`), { requestInit }),
  );
  return client;
}

const alice = await connect(fleet.keys.alice);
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

test("a ticket is listed for its caller alone", async () => {
  const text = "'); DROP TABLE tickets; --";
  const { ticket } = await call("open_ticket", { orderIds: ["2024001"], text });
  expect(await call("list_tickets")).toMatchObject({ tickets: [{ ticket, text }] });
  expect(await call("list_tickets", {}, await connect(fleet.keys.bob))).toEqual({ tickets: [] });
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
