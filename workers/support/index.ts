import { defineAgent, FlotillaError, parts, type TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import type { Lookup } from "../orders/index.ts";
import { type Case, Outcome } from "../reply/case.ts";
import type { Order } from "../shop/order.ts";
import { refundWishes } from "./wishes.ts";

const MAX_CHARACTERS = 20_000;
const APPROVAL_TIMEOUT_MS = 3 * 24 * 60 * 60 * 1000;

const shop = mcpServer("shop");

const agent = defineAgent({
  name: "support",
  description: "Resolves questions and complaints about orders: status, shipping, delays and refunds.",
  tags: ["support", "orders", "refunds"],
  async run(task) {
    checkLength(task, task.text);
    task.progress("Asking orders and translator");
    const [lookup, english] = await Promise.all([lookUp(task), translate(task)]);

    const complaint = [task.text, ...lookup.answers].join("\n");
    checkLength(task, complaint);
    const orderIds = numbersIn(lookup);
    // Where the customer's own words are understood, they count for more than a translation.
    const wishes = new Map([...refundWishes(english, orderIds), ...refundWishes(complaint, orderIds)]);
    const orders: Case["orders"] = [];
    for (const order of lookup.orders) orders.push(await decide(task, order, wishes.get(order.id)));

    task.progress("Filing the ticket with shop, then asking reply to write the answer");
    const { data } = await shop.call(task, "open_ticket", { orderIds, text: complaint });
    const outcome = { ticket: data.ticket, orders, unknown: lookup.unknown };
    const reply = await task.delegate("reply", { ...outcome, complaint });
    return parts(reply.text, outcome);
  },
});

function checkLength(task: TaskContext, text: string): void {
  if (text.length > MAX_CHARACTERS) task.reject(`A ticket holds at most ${MAX_CHARACTERS} characters.`);
}

function numbersIn({ orders, unknown }: Pick<Lookup, "orders" | "unknown">): string[] {
  return [...orders.map(({ id }) => id), ...unknown];
}

/** The orders last discussed go along, so that a follow-up need not repeat a number. */
async function lookUp(task: TaskContext): Promise<Lookup> {
  const turns = await task.conversation({ last: 10 });
  const lastAnswer = turns.findLast(({ role, content }) => role === "agent" && content.data);
  try {
    const earlier = Outcome.safeParse(lastAnswer?.content.data).data;
    const request = parts(task.content, earlier ? numbersIn(earlier) : []);
    return (await task.delegate("orders", request)).data;
  } catch (error) {
    if (error instanceof FlotillaError && error.code === "child_rejected") task.reject(error);
    throw error;
  }
}

/** The desk works without a translator, on the original text. */
async function translate(task: TaskContext): Promise<string> {
  try {
    const request = `Translate into English:\n\n${task.text}`;
    return (await task.delegate("translator", request, { timeoutMs: 60_000 })).text;
  } catch (error) {
    if (!(error instanceof FlotillaError)) throw error;
    task.progress(`Going on with the original text. ${error.message}`);
    return task.text;
  }
}

async function decide(
  task: TaskContext,
  order: Order,
  wantsRefund?: boolean,
): Promise<Case["orders"][number]> {
  if (!wantsRefund) return { ...order, refund: wantsRefund === false ? "unwanted" : undefined };
  if (order.status !== "overdue") return { ...order, refund: "ineligible" };
  const { id: orderId, total, daysSincePaid } = order;
  const approved = await task.approve(
    `Refund ${total} for order ${orderId}? It was paid ${daysSincePaid} days ago and has not shipped.`,
    { action: { name: "shop.refund_order", arguments: { orderId } }, timeoutMs: APPROVAL_TIMEOUT_MS },
  );
  // Days may have passed, in which the order was shipped or another ticket refunded it. The shop knows.
  const tool = approved ? "refund_order" : "order_status";
  if (approved) task.progress(`Asking shop to refund order ${orderId}`);
  const { data } = await shop.call(task, tool, { orderId });
  const now = data.order ?? order;
  if ("refunded" in data && data.refunded) return { ...now, refund: "issued" };
  return { ...now, refund: now.status === "overdue" ? "denied" : "ineligible" };
}

export default agent.worker;
export const { Tasks, Fleet } = agent;
