import { defineAgent } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import type { Order } from "../shop/order.ts";
import { findOrderNumbers } from "./numbers.ts";

export interface Lookup {
  orders: Order[];
  /** Numbers that the shop does not know. */
  unknown: string[];
  /** What the customer answered when asked for a number. */
  answers: string[];
}

const MAX_ORDERS = 20;
const QUESTIONS = [
  "Which order is this about? Please give its number, which has seven digits.",
  "That had no order number in it. It is in your confirmation e-mail, and has seven digits.",
];

const shop = mcpServer("shop");

const agent = defineAgent({
  name: "orders",
  description: "Finds the order numbers in a message and looks each one up in the shop.",
  tags: ["orders", "shipping"],
  async run(task): Promise<Lookup> {
    let ids = findOrderNumbers(task.text);
    // A data part may name the orders that a follow-up such as "and where is it now?" refers to.
    if (ids.length === 0) ids = findOrderNumbers(JSON.stringify(task.data ?? ""));
    const answers = [];
    for (const question of QUESTIONS) {
      if (ids.length > 0) break;
      const answer = await task.ask(question);
      answers.push(answer.text);
      ids = findOrderNumbers(answer.text || JSON.stringify(answer));
    }
    if (ids.length > MAX_ORDERS) task.reject(`Please ask about at most ${MAX_ORDERS} orders at a time.`);

    const results = await Promise.all(ids.map((orderId) => shop.call(task, "order_status", { orderId })));
    const orders = results.flatMap(({ data }) => data.order ?? []);
    return { orders, unknown: ids.filter((id) => !orders.some((order) => order.id === id)), answers };
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
