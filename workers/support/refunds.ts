import type { TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import type { CaseOrder } from "../reply/case.ts";

const THREE_DAYS_MS = 3 * 24 * 60 * 60 * 1000;

const shop = mcpServer("shop");

/** What staff approve. It also finds the approval again, from any of the customer's conversations. */
const refundOf = ({ id }: CaseOrder) => ({ name: "shop.refund_order", arguments: { orderId: id } });

export async function markWaiting(task: TaskContext, order: CaseOrder): Promise<CaseOrder> {
  const isWaiting = order.status === "overdue" && (await task.isPending(refundOf(order)));
  return isWaiting ? { ...order, refund: "waiting" } : order;
}

export async function withdraw(task: TaskContext, order: CaseOrder): Promise<CaseOrder> {
  return { ...order, refund: (await task.withdraw(refundOf(order))) ? "withdrawn" : "decided" };
}

export async function refund(task: TaskContext, order: CaseOrder, language: string): Promise<CaseOrder> {
  const { id: orderId, total, daysSincePaid } = order;
  // The customer can read this question too, while they wait.
  const notice = language === "zh" ? `\n订单 ${orderId} 的退款申请已提交，正在等待审核。` : "";
  const { approved, reason } = await task.decision(
    `Refund ${total} for order ${orderId}? It was paid ${daysSincePaid} days ago and has not shipped.${notice}`,
    { action: refundOf(order), followUps: true, timeoutMs: THREE_DAYS_MS },
  );
  // Days may have passed, in which the order was shipped or another ticket refunded it. The shop knows.
  const { data } = await shop.call(task, approved ? "refund_order" : "order_status", { orderId });
  const now = data.order ?? order;
  if ("refunded" in data && data.refunded) return { ...now, refund: "issued" };
  if (now.status !== "overdue") return now;
  return { ...now, refund: reason === "withdrawn" ? "withdrawn" : "denied" };
}
