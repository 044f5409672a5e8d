// Checked by `tsc` against the example fleet, and never run. A line that stops being an error fails the check.
import type { AgentName, TaskContext } from "flotilla";
import { type McpServer, mcpServer } from "flotilla/mcp";
import { expectTypeOf } from "vitest";
import type { Lookup } from "../../workers/orders/index.ts";
import type { Order } from "../../workers/shop/order.ts";

const aCase = { complaint: "Late.", ticket: "T-1", orders: [], unknown: [] };

export async function agents(task: TaskContext, chosen: string, either: AgentName) {
  expectTypeOf((await task.delegate("orders", "2024001")).data).toEqualTypeOf<Lookup>();
  await task.delegate("reply", aCase);
  await task.delegate("reply", task.content);
  await task.delegate(either, task.content);
  expectTypeOf((await task.delegate(chosen, { any: "thing" })).data).toBeUnknown();
  await task.delegate(`worker-${chosen}`, "Hello");

  // @ts-expect-error: there is no such agent.
  await task.delegate("ordres", "2024001");
  // @ts-expect-error: a field of the input has the wrong type.
  await task.delegate("reply", { ...aCase, ticket: 1 });
  // @ts-expect-error: the agent takes data, not text.
  await task.delegate("reply", "Late.");
  // @ts-expect-error: the answer has no such field.
  (await task.delegate("orders", "2024001")).data.order;
}

export async function children(task: TaskContext) {
  const child = await task.children.start("orders", "2024001");
  expectTypeOf((await task.children.follow(child)).data).toEqualTypeOf<Lookup>();
  await task.children.cancel(child);
  // @ts-expect-error: there is no such agent.
  await task.children.start("ordres", "2024001");
  // @ts-expect-error: the input lacks fields.
  await task.children.start("reply", { ticket: "T-1" });
}

export async function tools(task: TaskContext) {
  const shop = mcpServer("shop");
  const { data } = await shop.call(task, "order_status", { orderId: "1" });
  expectTypeOf(data.order).toEqualTypeOf<Order | null>();
  await shop.call(task, "list_tickets");
  await mcpServer("workspace").call(task, "list_files", {});
  await mcpServer({ name: "outside", url: "https://example.com" }).call(task, "anything", { at: "all" });

  // @ts-expect-error: there is no such server.
  mcpServer("shpo");
  // @ts-expect-error: there is no such tool.
  await shop.call(task, "order_statsu", { orderId: "1" });
  // @ts-expect-error: the argument has the wrong type.
  await shop.call(task, "order_status", { orderId: 1 });
  // @ts-expect-error: the arguments are missing.
  await shop.call(task, "order_status");
  // @ts-expect-error: the result has no such field.
  data.orders;
}

export async function statedTypes<Data>(task: TaskContext): Promise<Data[]> {
  const anyServer: McpServer = mcpServer("shop");
  const child = await task.children.start("orders", "2024001");
  return [
    (await task.delegate<Data>("anyone", "Hello")).data,
    (await task.children.follow<Data>(child)).data,
    (await anyServer.call<Data>(task, "anything")).data,
    (await mcpServer("shop").call<Data>(task, "order_status", { orderId: "1" })).data,
  ];
}
