import type { Child, TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import { defineMemory } from "flotilla/memory";
import type { CaseOrder } from "../reply/case.ts";
import { ignoring } from "./ignoring.ts";

const shop = mcpServer("shop");
/** Each caller's approvals, so that a request can be withdrawn from any of their conversations. */
const requests = defineMemory({ maxFacts: 1000 });

/** The order's approvals that are still open. The others are forgotten. */
async function openRequests(task: TaskContext, { id, status }: CaseOrder): Promise<Child[]> {
  const open = [];
  for (const { key, text } of status === "overdue" ? await requests.list(task) : []) {
    if (!key.startsWith(id)) continue;
    const child: Child = JSON.parse(text);
    if ((await task.children.inspect(child).catch(ignoring("task_not_found")))?.question) open.push(child);
    else await requests.forget(task, key);
  }
  return open;
}

export async function withRequests(task: TaskContext, order: CaseOrder): Promise<CaseOrder> {
  return (await openRequests(task, order)).length > 0 ? { ...order, refund: "waiting" } : order;
}

export async function withdraw(task: TaskContext, order: CaseOrder): Promise<CaseOrder> {
  if (order.refund !== "waiting") return order;
  const ended = await Promise.all(
    (await openRequests(task, order)).map((child) => task.children.cancel(child)),
  );
  const inTime = ended.length > 0 && ended.every(({ state }) => state === "TASK_STATE_CANCELED");
  return { ...order, refund: inTime ? "withdrawn" : "decided" };
}

export async function refund(task: TaskContext, order: CaseOrder, language: string): Promise<CaseOrder> {
  if (order.refund === "waiting" || ["unpaid", "canceled", "refunded"].includes(order.status)) return order;
  if (order.status !== "overdue") return { ...order, refund: "ineligible" };
  const child = await task.children.start("approvals", { ...order, language });
  const key = `${order.id} ${child.taskId}`;
  await requests.remember(task, key, JSON.stringify(child));
  const decision = await task.children.follow(child).catch(ignoring("child_canceled"));
  await requests.forget(task, key);
  if (!decision) return { ...order, refund: "withdrawn" };
  // Days may have passed, in which the order was shipped or another ticket refunded it. The shop knows.
  const tool = decision.data.approved ? "refund_order" : "order_status";
  const { data } = await shop.call(task, tool, { orderId: order.id });
  const now = data.order ?? order;
  if ("refunded" in data && data.refunded) return { ...now, refund: "issued" };
  return now.status === "refunded"
    ? now
    : { ...now, refund: now.status === "overdue" ? "denied" : "ineligible" };
}
