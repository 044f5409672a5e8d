CREATE TABLE orders (
  id TEXT PRIMARY KEY,
  item TEXT NOT NULL,
  cents INTEGER NOT NULL,
  currency TEXT NOT NULL,
  state TEXT NOT NULL CHECK (state IN ('unpaid', 'paid', 'shipped', 'delivered', 'canceled')),
  paid_at TEXT,
  carrier TEXT,
  tracking TEXT
);

-- The primary key is what keeps an order from being refunded twice.
CREATE TABLE refunds (
  order_id TEXT PRIMARY KEY REFERENCES orders (id),
  idempotency_key TEXT NOT NULL,
  caller TEXT NOT NULL,
  refunded_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE tickets (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  idempotency_key TEXT NOT NULL UNIQUE,
  caller TEXT NOT NULL,
  order_ids TEXT NOT NULL,
  text TEXT NOT NULL,
  opened_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE INDEX tickets_by_caller ON tickets (caller, id);
