-- The id of the caller who owns the order. Only staff see an order that has none.
ALTER TABLE orders ADD COLUMN customer TEXT;
UPDATE orders SET customer = 'customer:ann' WHERE id BETWEEN '2024001' AND '2024018';
UPDATE orders SET customer = 'customer:bo' WHERE id BETWEEN '2024019' AND '2024036';

-- A ticket is all the messages of one conversation, and has the number of the first.
ALTER TABLE tickets RENAME TO messages;
ALTER TABLE messages ADD COLUMN conversation TEXT;
ALTER TABLE messages ADD COLUMN needs_person INTEGER NOT NULL DEFAULT 0;
UPDATE messages SET conversation = idempotency_key;
DROP INDEX tickets_by_caller;
CREATE INDEX messages_by_conversation ON messages (caller, conversation);

CREATE VIEW tickets AS
  SELECT 'T-' || min(id) AS ticket, caller, conversation, max(id) AS latest, min(opened_at) AS opened_at,
    iif(max(needs_person), 'needs a person', 'filed') AS status,
    group_concat(DISTINCT nullif(order_ids, '')) AS order_ids,
    group_concat(text, char(10, 10) ORDER BY id) AS text
  FROM messages GROUP BY caller, conversation;
