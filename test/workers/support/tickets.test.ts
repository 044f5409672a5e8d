import { afterAll, describe, expect, test } from "vitest";
import { playDesk } from "../../../demo/desk.ts";
import { poll } from "../../lab/lab.ts";
import { factsOf, startDesk } from "../desk.ts";
import { testConversations } from "./conversations.ts";

let onRefund = () => {};
const desk = await startDesk(
  { outbound: async () => new Response(await onRefund()) },
  { main: new URL("fixtures/slow-shop.ts", import.meta.url) },
);
const { fleet, stage, printed, say, sql, customer, review } = desk;
afterAll(() => fleet.stop());

const refundsOf = (id) => sql("SELECT caller FROM refunds WHERE order_id = ?", id);

const OVERDUE = "2024001";

describe.concurrent("with no model", () => {
  testConversations(desk);

  test("of several orders, none is refunded or withdrawn by a guess", async () => {
    const { ids, say } = await customer(OVERDUE, "2024007");
    const [a, b] = ids;
    const asked = await say("yes", await say(`${a} has not shipped, refund ${b}`));
    expect(asked.question.options).toEqual([`refund ${a}`, `refund ${b}`, "keep waiting", "a person"]);
    await say(`refund ${b}`, asked);
    const which = await say(`Don't refund ${a} and ${b}`);
    expect(which.question.options).toEqual([`cancel the refund ${b}`, "no thanks"]);
    expect(factsOf(await say("yes", which)).orders).toMatchObject([{ id: b, refund: "withdrawn" }]);
  });

  test("a request about a mistyped number refunds no other order", async () => {
    const { ids, say } = await customer(OVERDUE);
    const asked = await say(`${ids[0]} has not shipped. Refund 2024999`);
    expect(asked.question.options[0]).toBe(`refund ${ids[0]}`);
  });

  test("a question about a delivered order is answered, and a person is only offered", async () => {
    const { ids, say, tickets } = await customer("2024004");
    const asked = await say(`has ${ids[0]} arrived?`);
    expect(asked.text).toMatch(/as delivered.*Would you like a person/s);
    expect(await tickets()).toMatchObject([{ status: "filed" }]);
  });

  test("what it cannot read about a shipped order is offered to a person, and later words join the ticket", async () => {
    const { ids, say, tickets } = await customer("2024002");
    const asked = await say(`I was charged twice for ${ids[0]}`);
    expect(asked.question.options).toEqual(["a person", "no thanks"]);
    expect((await say("it was my Visa card", await say("yes", asked))).text).toContain("We have passed this");
    expect(await tickets()).toMatchObject([
      { status: "needs a person", text: expect.stringMatching(/twice.*Visa/s) },
    ]);
  });

  test("a wish outlasts a mistyped number", async () => {
    const { ids, say } = await customer(OVERDUE);
    const again = await say("2024999", await say("I want a refund"));
    expect(again.text).toMatch(/could not find an order with the number 2024999.*Which order/s);
    expect((await say(`sorry, ${ids[0]}`, again)).question.kind).toBe("approval");
  });
});

describe.concurrent("customers and staff", () => {
  test("another's order is answered as one that does not exist", async () => {
    const { say } = await customer();
    const [others, none] = await Promise.all([say("Refund 2024011"), say("Refund 2024999")]);
    expect(others.text.replace("2024011", "2024999")).toBe(none.text);
  });

  test("staff decide a customer's refund, and the customer cannot", async () => {
    const {
      name,
      ids: [id],
      say,
      rpc,
      ended,
    } = await customer(OVERDUE);
    const waiting = await say(`Refund ${id}`);
    const message = {
      messageId: "mine",
      role: "ROLE_USER",
      taskId: waiting.id,
      parts: [{ text: "approve" }],
    };
    expect((await rpc("SendMessage", { message })).text).toContain("yet to decide");
    const decide = await review(waiting);
    expect((await decide("approve")).status).toBe(200);
    expect((await ended(waiting)).text).toContain("we have refunded 59.00 USD");
    expect(await refundsOf(id)).toEqual([{ caller: `customer:${name}` }]);
    expect((await say("Don't refund it", { contextId: waiting.contextId })).text).toContain(
      "already been refunded",
    );
  });

  test("a request that comes again adds no approval, and can be withdrawn from another conversation", async () => {
    const {
      ids: [id],
      say,
      ended,
    } = await customer(OVERDUE);
    const offer = await say(`Where is ${id}?`);
    const waiting = await say(`Refund ${id}`);
    for (const again of [say("yes", offer), say(`Refund ${id}`)])
      expect(await again).toMatchObject({
        question: undefined,
        text: expect.stringContaining("yet to decide"),
      });
    expect((await say("changed my mind", { contextId: waiting.contextId })).text).toContain(
      "Would you like to withdraw",
    );
    expect((await say(`Do not refund ${id}`)).text).toContain("withdrawn");
    expect((await ended(waiting)).text).toContain("withdrawn");
  });

  test("a request whose task was canceled can be made anew", async () => {
    const {
      ids: [id],
      say,
      rpc,
    } = await customer(OVERDUE);
    const waiting = await say(`Refund ${id}`);
    await rpc("CancelTask", { id: waiting.id });
    await poll(async () => (await say(`Refund ${id}`)).question?.kind).toBe("approval");
  });
});

describe.concurrent("a ticket", () => {
  test("in Chinese about two orders is answered in Chinese, with no translator", async () => {
    const { text } = await say("请问订单２０２４００１和2024002到哪了？电话13812345678");
    expect(text).toMatch(/2024001.*已付款 14 天.*2024002.*快递单号 1Z/s);
    expect(printed.join("\n")).toMatch(/translator: .*MODEL/);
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

describe.concurrent("a refund that a key holder both asks for and decides", () => {
  test("waits for an explicit approval, and then happens once", async () => {
    const asked = await say("订单2024007一直没发货，我要退款");
    expect(asked.text).toContain("Refund 699.00 CNY for order 2024007?");
    expect((await say("I do not approve", asked)).text).toContain("yet to decide");
    expect(await refundsOf("2024007")).toEqual([]);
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
    ["Refund 2024009", "only refund an order that is overdue"],
    ["Refund 2024002", "only refund an order that is overdue"],
    ["Refund 2024005", "not been paid for"],
  ])("is not put up for approval after %j", async (text, reason) => {
    expect(await say(text)).toMatchObject({ state: "completed", text: expect.stringContaining(reason) });
  });

  test("can be withdrawn in answer to the approval", async () => {
    expect((await say("don't refund it", await say("Refund 2024017"))).text).toContain("withdrawn");
  });

  test("that two callers ask for is paid once", async () => {
    const agents = Object.values(fleet.keys).map((key) => fleet.agent("support", { key }));
    const asked = await Promise.all(agents.map((agent) => agent.send("Refund 2024029")));
    const answers = await Promise.all(agents.map((agent, index) => agent.answer(asked[index], "approve")));
    expect(answers.map((answer) => factsOf(answer).orders[0].refund).sort()).toEqual(["issued", undefined]);
    expect(await refundsOf("2024029")).toHaveLength(1);
  });

  test("is not paid if the order ships while it waits", async () => {
    const asked = await say("Refund 2024022");
    await sql("UPDATE orders SET state = 'shipped', carrier = 'DHL', tracking = 'JD1' WHERE id = '2024022'");
    expect((await say("approve", asked)).text).toMatch(/has shipped with DHL.*can only refund/s);
    expect(await refundsOf("2024022")).toEqual([]);
  });
});

describe("a refund", () => {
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
