import { defineAgent } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import type { Order } from "../shop/order.ts";
import { findOrderNumbers } from "./numbers.ts";

export interface Lookup {
  orders: Order[];
  /** Numbers that the shop does not know, or not as this customer's. */
  unknown: string[];
}

const MAX_ORDERS = 20;

const shop = mcpServer("shop");

const agent = defineAgent({
  name: "orders",
  description: "Finds the order numbers in a message and looks each one up in the shop.",
  tags: ["orders", "shipping"],
  async run(task): Promise<Lookup> {
    let ids = findOrderNumbers(task.text);
    // A data part may name the orders that a follow-up such as "and where is it now?" refers to.
    if (ids.length === 0) ids = findOrderNumbers(JSON.stringify(task.data ?? ""));
    if (ids.length > MAX_ORDERS) task.reject(`Please ask about at most ${MAX_ORDERS} orders at a time.`);

    const results = await Promise.all(ids.map((orderId) => shop.call(task, "order_status", { orderId })));
    const orders = results.flatMap(({ data }) => data.order ?? []);
    return { orders, unknown: ids.filter((id) => !orders.some((order) => order.id === id)) };
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
