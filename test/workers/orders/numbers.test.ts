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
  ["orders 2024001 and 9999999", "2024001 9999999"],
  ["Where is 9999999?", "9999999"],
  ["order 12345", "12345"],
  ["order #123", "123"],
  ["12345", "12345"],
  ["Order 2024001, call me on 555-1234 or 5551234", "2024001"],
  ["Order 2024001. Tel: 2024002", "2024001"],
  ["Order 2024001, +1 415 2024002", "2024001"],
  ["Order 2024001, (415) 2024002", "2024001"],
  ["Order 2024001, 415-2024002", "2024001"],
  ["+1 415 555 1234 2024001", "2024001"],
  ["电话13812345678订单2024001", "2024001"],
  ["2024001 13812345678", "2024001"],
  ["I ordered a phone 2024001", "2024001"],
  ["订单2024001元旦前能到吗", "2024001"],
  ["2024001年前能到吗", "2024001"],
  ["call me about 2024001", "2024001"],
  ["paid on 2024-01-15 (20240115, 15/01/2024) for 2024001", "2024001"],
  ["2024年1月15日下的订单2024001", "2024001"],
  ["I paid $2024002, 2024003.50 and 2024004元 for 2024001", "2024001"],
  ["2024001 $59", "2024001"],
  ["tracking SF2024002, ticket #4711, mail 2024003@qq.com, order 2024001", "2024001"],
  ["My order 3 weeks ago, on 2024-01-15, cost 1299.00", ""],
  ["My order is 100 days late", ""],
  ["My order was 1299 dollars", ""],
  ["Where is my order? Call me at 5551234", ""],
  ["快递单号1300012345678", ""],
  ["", ""],
])("%j holds %j", (text, expected) => {
  expect(findOrderNumbers(text).join(" ")).toBe(expected);
});

test("a labelled number is found in any surroundings, in plain or full-width digits", async () => {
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
