-- The id of the caller who owns the order. Only staff see an order that has none.
ALTER TABLE orders ADD COLUMN customer TEXT;
UPDATE orders SET customer = 'customer:ann' WHERE id BETWEEN '2024001' AND '2024018';
UPDATE orders SET customer = 'customer:bo' WHERE id BETWEEN '2024019' AND '2024036';

ALTER TABLE tickets ADD COLUMN status TEXT NOT NULL DEFAULT 'filed';
