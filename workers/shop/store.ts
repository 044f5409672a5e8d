import type { ToolCall } from "flotilla/tools";
import type { Order } from "./order.ts";

type Context = Pick<ToolCall, "env">;

const SHIPS_WITHIN_DAYS = 7;

const ORDER = `
  SELECT id, item, printf('%.2f %s', cents / 100.0, currency) AS total, carrier, tracking, daysSincePaid,
    CASE
      WHEN id IN (SELECT order_id FROM refunds) THEN 'refunded'
      WHEN state = 'paid' AND daysSincePaid > ${SHIPS_WITHIN_DAYS} THEN 'overdue'
      ELSE state
    END AS status
  FROM (SELECT *, (unixepoch() - unixepoch(paid_at)) / 86400 AS daysSincePaid FROM orders WHERE id = ?1)`;

export function findOrder(call: Context, id: string): Promise<Order | null> {
  return call.env.DB.prepare(ORDER).bind(id).first<Order>();
}

/** The check and the write are one statement, so two tickets for one order cannot both get through. */
export async function refund(call: ToolCall, id: string) {
  const db = call.env.DB;
  const [, ours, order] = await db.batch<Order>([
    db
      .prepare(`INSERT INTO refunds (order_id, idempotency_key, caller)
                SELECT id, ?2, ?3 FROM (${ORDER}) WHERE status = 'overdue'`)
      .bind(id, call.idempotencyKey, call.caller.id),
    db
      .prepare("SELECT 1 FROM refunds WHERE order_id = ? AND idempotency_key = ?")
      .bind(id, call.idempotencyKey),
    db.prepare(ORDER).bind(id),
  ]);
  return { refunded: ours?.results.length === 1, order: order?.results[0] ?? null };
}

export async function openTicket(call: ToolCall, orderIds: string[], text: string) {
  // The update changes nothing. It makes a repeated call return the row that the first one wrote.
  const insert = `INSERT INTO tickets (idempotency_key, caller, order_ids, text) VALUES (?, ?, ?, ?)
                  ON CONFLICT (idempotency_key) DO UPDATE SET text = text RETURNING 'T-' || id AS ticket`;
  const row = await call.env.DB.prepare(insert)
    .bind(call.idempotencyKey, call.caller.id, orderIds.join(" "), text)
    .first<{ ticket: string }>();
  if (!row) throw new Error("The ticket was not stored.");
  return row;
}

export async function listTickets(call: ToolCall) {
  const select = `SELECT 'T-' || id AS ticket, order_ids AS orderIds, text, opened_at AS openedAt
                  FROM tickets WHERE caller = ? ORDER BY id DESC LIMIT 50`;
  return { tickets: (await call.env.DB.prepare(select).bind(call.caller.id).all()).results };
}
