import { hasRole, isEndUser } from "flotilla";
import type { ToolCall } from "flotilla/tools";
import type { Order } from "./order.ts";

type TicketMessage = { orderIds: string[]; text: string; conversation?: string; needsPerson?: boolean };
type Context = Pick<ToolCall, "env" | "caller">;

const SHIPS_WITHIN_DAYS = 7;

const ORDER = `
  SELECT id, item, printf('%.2f %s', cents / 100.0, currency) AS total, carrier, tracking, daysSincePaid,
    CASE
      WHEN id IN (SELECT order_id FROM refunds) THEN 'refunded'
      WHEN state = 'paid' AND daysSincePaid > ${SHIPS_WITHIN_DAYS} THEN 'overdue'
      ELSE state
    END AS status
  FROM (SELECT *, (unixepoch() - unixepoch(paid_at)) / 86400 AS daysSincePaid FROM orders
        WHERE id = ?1 AND (?2 IS NULL OR customer = ?2))`;

/** The customer whose rows the caller may see, or null for staff, who see all: key holders and approvers. */
function customerOf({ caller }: Context): string | null {
  return isEndUser(caller) && !hasRole(caller, "approver") ? caller.id : null;
}

export function findOrder(call: Context, id: string): Promise<Order | null> {
  return call.env.DB.prepare(ORDER).bind(id, customerOf(call)).first<Order>();
}

/** The check and the write are one statement, so two tickets for one order cannot both get through. */
export async function refund(call: ToolCall, id: string) {
  const db = call.env.DB;
  const [, ours, order] = await db.batch<Order>([
    db
      .prepare(`INSERT INTO refunds (order_id, idempotency_key, caller)
                SELECT id, ?3, ?4 FROM (${ORDER}) WHERE status = 'overdue'`)
      .bind(id, customerOf(call), call.idempotencyKey, call.caller.id),
    db
      .prepare("SELECT 1 FROM refunds WHERE order_id = ? AND idempotency_key = ?")
      .bind(id, call.idempotencyKey),
    db.prepare(ORDER).bind(id, customerOf(call)),
  ]);
  return { refunded: ours?.results.length === 1, order: order?.results[0] ?? null };
}

/** Opening the conversation's ticket is harmless to repeat. Adding to it is not, so that goes through `commit`. */
export async function fileMessage({ env, caller, idempotencyKey, commit }: ToolCall, message: TicketMessage) {
  const { orderIds, text, conversation = idempotencyKey, needsPerson = false } = message;
  const open = `INSERT INTO tickets (idempotency_key, caller, order_ids, text) VALUES (json_array(?1, ?2), ?1, '', '')
                ON CONFLICT DO UPDATE SET caller = caller RETURNING id`;
  const id = await env.DB.prepare(open).bind(caller.id, conversation).first<number>("id");
  const add = `UPDATE tickets SET text = ltrim(text || char(10, 10) || ?1, char(10)),
                 order_ids = iif(?2 = '', order_ids, ?2), status = iif(?3, 'needs a person', status) WHERE id = ?4`;
  const write = env.DB.prepare(add).bind(text, orderIds.join(" "), Number(needsPerson), id);
  return commit([write], { ticket: `T-${id}` });
}

export async function listTickets(call: ToolCall) {
  const select = `SELECT 'T-' || id AS ticket, status, caller, order_ids AS orderIds, text, opened_at AS openedAt
                  FROM tickets WHERE ?1 IS NULL OR caller = ?1 ORDER BY id DESC LIMIT 50`;
  return { tickets: (await call.env.DB.prepare(select).bind(customerOf(call)).all()).results };
}
