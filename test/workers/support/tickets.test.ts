import { afterAll, describe, expect, test } from "vitest";
import { playDesk } from "../../../demo/desk.ts";
import { factsOf, startDesk } from "../desk.ts";

let onRefund = () => {};
const { fleet, stage, printed, say, sql } = await startDesk(
  { outbound: async () => new Response(await onRefund()) },
  { main: new URL("fixtures/slow-shop.ts", import.meta.url) },
);
afterAll(() => fleet.stop());

const refundsOf = (id) => sql("SELECT caller FROM refunds WHERE order_id = ?", id);

describe("a question", () => {
  test("gets an apology, the status and what happens next, and is filed as a ticket", async () => {
    const text = "Order no. 2024001. Paid on 2024-01-15, $59.00, call me on 555-0123. Where is it?";
    const answer = await say(text);
    expect(answer.text).toMatch(/sorry.*paid 14 days ago and has not shipped.*answer "refund"/s);
    const { ticket, orders, unknown } = factsOf(answer);
    expect([orders.map(({ id }) => id), unknown]).toEqual([["2024001"], []]);
    expect(await sql("SELECT caller, text FROM tickets WHERE 'T-' || id = ?", ticket)).toEqual([
      { caller: "alice", text },
    ]);
  });

  test("in Chinese about two orders is answered in Chinese, with no translator", async () => {
    const { text } = await say("请问订单２０２４００１和2024002到哪了？电话13812345678");
    expect(text).toMatch(/2024001.*已付款 14 天.*2024002.*快递单号 1Z/s);
    expect(printed.join("\n")).toMatch(/translator: .*MODEL/);
    expect(await stage.send("translator", "你好")).toMatchObject({
      state: "rejected",
      text: expect.stringContaining("MODEL"),
    });
  });

  test("about an unknown order gets an honest answer", async () => {
    expect((await say("Refund order 9999999")).text).toContain(
      "could not find an order with the number 9999999",
    );
  });

  test("without a number is asked for one, twice at most", async () => {
    const asked = await say("Where is my parcel?");
    expect(asked).toMatchObject({ state: "input-required", text: expect.stringContaining("Which order") });
    const again = await say("No idea", asked);
    expect(again.text).toContain("no order number");
    expect((await say("Really no idea", again)).text).toContain("Without an order number");
  });

  test("that is too long, or about too many orders, is rejected with the limit", async () => {
    expect(await say("x".repeat(20_001))).toMatchObject({
      state: "rejected",
      text: expect.stringContaining("20000"),
    });
    expect((await say(`2024001 ${"x".repeat(20_000)}`, await say("Refund it"))).state).toBe("rejected");
    const many = await say(Array.from({ length: 21 }, (_, index) => 2024001 + index).join(" "));
    expect(many).toMatchObject({ state: "rejected", text: expect.stringContaining("at most 20 orders") });
  });
});

describe("a refund", () => {
  test("waits for an explicit approval, and then happens once", async () => {
    const asked = await say("订单2024007一直没发货，我要退款");
    expect(asked.text).toContain("Refund 699.00 CNY for order 2024007?");
    for (const vague of ["maybe", "I do not approve", "what would approve do?"]) {
      expect((await say(vague, asked)).state).toBe("input-required");
      expect(await refundsOf("2024007")).toEqual([]);
    }
    expect((await say("approve", asked)).text).toContain("已退款 699.00 CNY");
    expect((await say("Refund 2024007")).text).toContain("already been refunded");
    expect(await refundsOf("2024007")).toEqual([{ caller: "alice" }]);
  });

  test("that is denied never happens", async () => {
    const denied = await say("deny", await say("I want my money back for #2024010"));
    expect(denied.text).toContain("not approved");
    expect(await refundsOf("2024010")).toEqual([]);
  });

  test.each([
    ["I don't want a refund, just send 2024010", "as you wish"],
    ["Refund 2024009", "only refund an order that is overdue"],
    ["Refund 2024002", "only refund an order that is overdue"],
    ["Refund 2024006", "already been refunded"],
    ["Refund 2024005", "not been paid for"],
  ])("is not put up for approval after %j", async (text, reason) => {
    expect(await say(text)).toMatchObject({ state: "completed", text: expect.stringContaining(reason) });
  });

  test("can be asked for in a follow-up, or along with the missing number", async () => {
    const followUp = await say("Then refund it.", await say("Where is 2024011?"));
    expect(followUp.text).toContain("for order 2024011?");
    const late = await say("2024011, and I want a refund", await say("My desk has not come."));
    expect(late.text).toContain("for order 2024011?");
  });

  test("of two orders is decided for each", async () => {
    const first = await say("Refund 2024017 and 2024022, and where is 2024029?");
    const { orders } = factsOf(await say("deny", await say("approve", first)));
    expect(orders.map(({ refund }) => refund)).toEqual(["issued", "denied", undefined]);
  });

  test("that two tickets ask for is paid to one of them", async () => {
    const asked = await Promise.all([say("Refund 2024029"), say("Refund 2024029")]);
    const answers = await Promise.all(asked.map((each) => say("approve", each)));
    expect(answers.map((answer) => factsOf(answer).orders[0].refund).sort()).toEqual([
      "ineligible",
      "issued",
    ]);
    expect(await refundsOf("2024029")).toHaveLength(1);
  });

  test("is not paid if the order ships while it waits", async () => {
    const asked = await say("Refund 2024022");
    await sql("UPDATE orders SET state = 'shipped', carrier = 'DHL', tracking = 'JD1' WHERE id = '2024022'");
    expect((await say("approve", asked)).text).toContain("has shipped with DHL");
    expect(await refundsOf("2024022")).toEqual([]);
  });

  test("is paid once if the fleet is killed between the shop's write and its answer", async () => {
    const asked = await say("Refund 2024034");
    const written = Promise.withResolvers();
    onRefund = () => new Promise(() => written.resolve());
    const support = fleet.agent("support");
    await support.answer({ id: asked.taskId }, "approve", { returnImmediately: true });
    await written.promise;
    onRefund = () => {};
    await fleet.restart();
    const { orders, ticket } = factsOf(await support.wait({ id: asked.taskId }));
    expect(orders[0].refund).toBe("issued");
    expect(await refundsOf("2024034")).toHaveLength(1);
    expect(await sql("SELECT 'T-' || id AS ticket FROM tickets WHERE order_ids = '2024034'")).toEqual([
      { ticket },
    ]);
  });
});

test("the demo plays, and shows each hop", async () => {
  printed.length = 0;
  await playDesk(stage);
  expect(printed.join("\n")).toMatch(
    /support → orders.*orders → shop.order_status.*shop.refund_order.*support → reply/s,
  );
});
