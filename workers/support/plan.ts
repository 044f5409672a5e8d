import type { Case, CaseOrder, Wish } from "../reply/case.ts";

type Found = Pick<Case, "orders" | "unknown">;
/** `act` is the order to refund, or whose refund to withdraw. */
type Plan = Pick<Case, "orders" | "question" | "offered" | "handedOver"> & { act?: CaseOrder };

/** The desk's rules: whether to act, to ask or to fetch a person. The first that fits decides. */
export function plan(message: string, wish: Wish, { orders, unknown }: Found, before?: Case): Plan {
  const idsOf = (state: string) => orders.filter((o) => (o.refund ?? o.status) === state).map(({ id }) => id);
  const has = (...states: string[]) => states.flatMap(idsOf).length > 0;
  if (wish === "person") return { orders, handedOver: true };
  if (wish === "nothing") return { orders };
  if (wish === "other" || orders.length === 0) return { orders: [], question: "which" };

  // Which of several orders is meant is never guessed: the options name each one.
  if (orders.length === 1 && unknown.length === 0) {
    if (wish === "withdraw") return has("waiting") ? { orders, act: orders[0] } : { orders };
    if (wish === "refund" && has("overdue")) return { orders, act: orders[0] };
    if (wish === "refund") return { orders, handedOver: has("paid", "shipped", "delivered") };
  }
  const mayRegret = wish === "withdraw" || wish === "unclear";
  if (has("waiting") && mayRegret) return { orders, question: "withdraw", offered: idsOf("waiting") };
  if (has("overdue")) return { orders, question: "refund", offered: idsOf("overdue") };
  if (wish === "status" && !has("delivered")) return { orders };
  // What is said about a delivered order, and is no question, is most likely a complaint.
  const complains = has("delivered") && wish !== "status" && !/[?？؟吗]\s*$/.test(message);
  return complains || before?.handedOver ? { orders, handedOver: true } : { orders, question: "person" };
}
