import type { Case, CaseOrder } from "../reply/case.ts";
import type { Conversation, Reading } from "./read.ts";

type Plan = Pick<Case, "wish" | "question"> & { meant: string[]; needsPerson?: boolean };

/** Whether to act, ask or fetch a person. `meant` are the orders that the action or the question is about. */
export function plan(reading: Reading, orders: CaseOrder[], before: Conversation): Plan {
  const { wish, orderIds: named } = reading;
  const ids = orders.map(({ id }) => id);
  if (wish === "nothing" || wish === "person") return { wish, meant: ids, needsPerson: wish === "person" };
  if (ids.length === 0) return { wish, meant: ids, question: "which" };
  if (wish === "refund" || wish === "withdraw") {
    // Which of several orders to refund is never guessed.
    const implied = ids.length === 1 || wish === "withdraw" ? ids : [];
    const meant = named.length > 0 ? ids.filter((id) => named.includes(id)) : implied;
    return meant.length > 0 ? { wish, meant } : plan({ ...reading, wish: "unclear" }, orders, before);
  }
  // "I'll wait" may mean for the parcel, or for the staff's decision.
  const isWaiting = orders.some(({ refund }) => refund === "waiting");
  if (wish === "keep") return { wish, meant: ids, question: isWaiting ? "withdraw" : undefined };
  // Whoever asks after an order that is listed as delivered has not got it, or has a problem with it.
  if (orders.some(({ status }) => status === "delivered")) return { wish, meant: ids, needsPerson: true };
  const overdue = orders.filter(({ status, refund }) => status === "overdue" && !refund);
  if (overdue.length > 0) return { wish, meant: overdue.map(({ id }) => id), question: "refund" };
  if (wish !== "unclear") return { wish, meant: ids };
  if (isWaiting) return { wish, meant: ids, question: "withdraw" };
  // A person is offered once. After that, what the desk cannot read goes to them.
  const needsPerson = before.question === "person";
  return { wish, meant: ids, needsPerson, question: needsPerson ? undefined : "person" };
}
