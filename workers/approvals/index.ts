import { defineAgent } from "flotilla";
import * as z from "zod/mini";
import { Order } from "../shop/order.ts";

const THREE_DAYS_MS = 3 * 24 * 60 * 60 * 1000;

// An approval has a task of its own, so that `support` can withdraw it by canceling that task.
const agent = defineAgent({
  name: "approvals",
  description: "Asks staff whether an order may be refunded.",
  access: "siblings",
  input: z.extend(Order, { language: z.string() }),
  async run(task) {
    const { id: orderId, total, daysSincePaid, language } = task.data;
    // The customer can read this question too, while they wait.
    const notice = language === "zh" ? `\n订单 ${orderId} 的退款申请已提交，正在等待审核。` : "";
    const approved = await task.approve(
      `Refund ${total} for order ${orderId}? It was paid ${daysSincePaid} days ago and has not shipped.${notice}`,
      { action: { name: "shop.refund_order", arguments: { orderId } }, timeoutMs: THREE_DAYS_MS },
    );
    return { approved };
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
