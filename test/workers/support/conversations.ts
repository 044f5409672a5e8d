// What customers really write. Each of these must go the same way with a model and without one.
import { expect, test } from "vitest";

const [OVERDUE, SHIPPED, DELIVERED] = ["2024001", "2024002", "2024004"];

export function testConversations({ customer, review, sql }) {
  /** A new customer with one order. In what they say, `$` stands for its number. */
  async function owner(sample) {
    const who = await customer(sample);
    const [id] = who.ids;
    return { ...who, id, say: (text, last) => who.say(text.replace("$", id), last) };
  }

  test.for([
    ["$: no update, no delivery, no refund. Where is my money??", ["refund", "keep waiting", "a person"]],
    ["$不发货也不退款", ["退款", "继续等", "人工客服"]],
  ])("%j is offered the refund", async ([text, options]) => {
    const { say } = await owner(OVERDUE);
    expect((await say(text)).question.options).toEqual(options);
  });

  test.for([
    "Please cancel the gift wrap on $",
    "I'm not trying to get a refund, I just want $",
    'You wrote: "Order $ is late. If you would rather have your money back, answer refund." So when?',
    "Any news?\n\n> Order $ is late.\n> Cancel order",
  ])("%j puts up no refund", async (text) => {
    const { id, say } = await owner(OVERDUE);
    const reply = await say(text);
    expect(reply.text).toContain(id);
    expect(reply.question?.kind).not.toBe("approval");
  });

  test.for([
    ["as its answer", (offer) => offer],
    ["as the next message", ({ contextId }) => ({ contextId })],
  ])('"yes please" after the offer, %s, puts up the refund', async ([, after]) => {
    const { id, say, tickets } = await owner(OVERDUE);
    const { question } = await say("yes please", after(await say("Where is order $?")));
    expect(question.action).toEqual({ name: "shop.refund_order", arguments: { orderId: id } });
    expect(await tickets()).toHaveLength(1);
  });

  test.for([OVERDUE, SHIPPED])("follow-ups on %s get short answers, on one ticket", async (sample) => {
    const { say, tickets } = await owner(sample);
    const date = await say("and when will it arrive?", await say("Where is order $?"));
    expect(date.text).toMatch(/^We have no (delivery )?date for order \d+ yet/);
    const thanks = await say("thanks!", date);
    expect(thanks).toMatchObject({ state: "TASK_STATE_COMPLETED", text: expect.not.stringMatching(/\d/) });
    expect(await tickets()).toMatchObject([{ text: expect.stringMatching(/Where is.*arrive.*thanks/s) }]);
  });

  test("a refund that is taken back can no longer be approved", async () => {
    const { id, say, ended } = await owner(OVERDUE);
    const waiting = await say("I want a refund for $");
    const decide = await review(waiting);
    expect((await say("actually no, don't refund it", waiting)).text).toContain("withdrawn");
    expect((await decide("approve")).ok).toBe(false);
    expect((await ended(waiting)).text).toContain("withdrawn");
    expect(await sql("SELECT * FROM refunds WHERE order_id = ?", id)).toEqual([]);
  });

  test('"my other order" asks which', async () => {
    const { ids, say } = await customer(OVERDUE, "2024007");
    const asked = await say("I want a refund for my other order", await say(`Where is ${ids[0]}?`));
    expect(asked.text).toMatch(/^Which order/);
    const waiting = await say("yes", await say(ids[1], asked));
    expect(waiting.question.action.arguments).toEqual({ orderId: ids[1] });
  });

  test("a parcel that is listed as delivered and did not come goes to a person", async () => {
    const { say, tickets } = await owner(DELIVERED);
    expect((await say("$ says delivered but I never got it")).text).toContain("passed this to a person");
    expect(await tickets()).toMatchObject([{ status: "needs a person" }]);
  });

  test("Chinese with no number, and then the bare number, is Chinese throughout", async () => {
    const { say } = await owner(SHIPPED);
    const asked = await say("我买的东西怎么还没到？");
    expect(asked.text).toMatch(/^请问是哪个订单[^a-z]*$/i);
    expect((await say("$", asked)).text).toMatch(/^感谢您的来信.*快递单号 1Z/s);
  });

  test("a phone number is no order, and an order's number is found however it is written", async () => {
    const { id, say } = await owner(SHIPPED);
    expect((await say("Where is my order? My number is 5550142")).text).toMatch(/^Which order/);
    const arabic = id.replace(/\d/g, (digit) => "٠١٢٣٤٥٦٧٨٩"[digit]);
    for (const text of ["$-2 weeks and nothing", `أين طلبي ${arabic}`])
      expect((await say(text)).text).toContain(`Order ${id} (Wireless headphones) has shipped`);
  });
}
