import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findOrderNumbers } from "../../../workers/orders/numbers.ts";

test.each([
  ["2024001", "2024001"],
  ["#2024001", "2024001"],
  ["Where is order no. 2024001.", "2024001"],
  ["order2024001?!", "2024001"],
  ["ORD-2024001", "2024001"],
  ["№2024001", "2024001"],
  ["(2024001)", "2024001"],
  ["order 2024-001", "2024001"],
  ["order 2024 001", "2024001"],
  ["order 2024\u200b001", "2024001"],
  ["https://shop.example/orders/2024001", "2024001"],
  ["我的订单2024001还没发货", "2024001"],
  ["订单号：２０２４００１，怎么还没到？", "2024001"],
  ["帮我查2024001和2024002", "2024001 2024002"],
  ["2024001,2024002", "2024001 2024002"],
  ["2024001 2024002", "2024001 2024002"],
  ["2024001/2024002", "2024001 2024002"],
  ["2024001-2024002", "2024001 2024002"],
  ["2024001, yes, 2024001", "2024001"],
  ["1. 2024001\n2. 2024002", "2024001 2024002"],
  ["1.2024001 2.2024002", "2024001 2024002"],
  ["订单2024001，14天了还没发货", "2024001"],
  ["order 2024001,14 days and nothing", "2024001"],
  ["Order 2024001, call me on 555-1234 or 5551234", "2024001"],
  ["+1 415 555 1234 2024001", "2024001"],
  ["电话13812345678订单2024001", "2024001"],
  ["2024001 13812345678", "2024001"],
  ["I ordered a phone 2024001", "2024001"],
  ["订单2024001元旦前能到吗", "2024001"],
  ["2024001年前能到吗", "2024001"],
  ["call me about 2024001", "2024001"],
  ["paid on 2024-01-15 (20240115, 15/01/2024) for 2024001", "2024001"],
  ["2024年1月15日下的订单2024001", "2024001"],
  ["2024001 $59", "2024001"],
  ["My order 3 weeks ago, on 2024-01-15, cost 1299.00", ""],
  ["My order is 100 days late", ""],
  ["My order was 1299 dollars", ""],
  ["Where is my order? Call me at 5551234", ""],
  ["快递单号1300012345678", ""],
  ["My number is 5550142", ""],
  ["2024001-2 weeks and nothing", "2024001"],
  ["طلبي ٢٠٢٤٠٠١", "2024001"],
  ["سفارش ۲۰۲۴۰۰۹", "2024009"],
  ["ऑर्डर २०२४००७", "2024007"],
  ["", ""],
])("%j holds %j", (text, expected) => {
  expect(findOrderNumbers(text).join(" ")).toBe(expected);
});

test("a number is found in any surroundings, in plain or full-width digits", async () => {
  const wide = (id) => id.replace(/\d/g, (digit) => String.fromCodePoint(0xff10 + Number(digit)));
  const around = fc.string({ unit: "grapheme" });
  const id = fc.integer({ min: 2000000, max: 2099999 }).map(String);
  await fc.assert(
    fc.property(around, id, fc.boolean(), around, (before, id, full, after) => {
      expect(findOrderNumbers(`${before} order ${full ? wide(id) : id}! ${after}`)).toContain(id);
    }),
    { seed: 1 },
  );
});

test("a very long message is read to its end", () => {
  expect(findOrderNumbers(`2024001${" , 1234 order no no".repeat(20_000)} 2024002`)).toEqual([
    "2024001",
    "2024002",
  ]);
});
