import { expect, test } from "vitest";
import { refundWishes } from "../../../workers/support/wishes.ts";

test.each([
  "I want a refund",
  "REFUND!!!",
  "Give me my money back.",
  "Order no. 2024001 has not shipped, refund please",
  "still not shipped refund please",
  "I don't want to wait I want a refund",
  "I don't want it any more, refund me",
  "No, refund it.",
  "Why can't I get a refund?",
  "Why have you not refunded me yet?",
  "If possible, I would like a refund",
  "If you could refund it that would be great, as it never arrived",
  "I didn't get my money back",
  "No refund yet!",
  "Refund it if it has not shipped",
  "如果还没发货，请退款",
  "我想退掉2024001",
  "Ship it or refund me",
  "Please cancel order 2024001",
  "I didn't want a refund at first, but now I want a refund.",
  "I'd like a refnd",
  "订单２０２４００１还没发货，我要退款",
  "不要了，退钱！",
  "不想等了退款吧",
  "能不能退款？",
  "为什么还不退款",
  "请把钱退给我",
  "幫我退費",
])("%j asks for a refund", (text) => {
  expect(refundWishes(text, ["2024001"]).get("2024001")).toBe(true);
});

test.each([
  "I don't want a refund, just ship it",
  "I don’t want a refund",
  "i dont need any refund",
  "I do NOT want my money back",
  "No refund please",
  "I don't think I need a refund",
  "I won't be needing a refund",
  "I'd rather not get a refund",
  "I'd prefer delivery over a refund",
  "ISSUE: late\nREFUND: no",
  "Refund it. Actually no, don't refund it.",
  "No need to refund me",
  "I'm not asking for a refund",
  "Please do not refund order 2024001",
  "Please don't cancel my order",
  "Don't cancel or refund it",
  "I'd like it shipped rather than refunded",
  "A refund isn't necessary",
  "Refund? No thanks.",
  "我不要退款，快点发货",
  "不用退钱",
  "我不是要退款",
  "别给我退款",
  "退款就不用了",
])("%j declines one", (text) => {
  expect(refundWishes(text, ["2024001"]).get("2024001")).toBe(false);
});

test.each([
  "Where is order 2024001?",
  "What is your refund policy?",
  "Is it refundable?",
  "Did you cancel my order?",
  "如果明天还不发货就退款",
  "Was my order cancelled?",
  "If it hasn't shipped by Friday, I will want a refund.",
  "Ship it today, otherwise I'll ask for a refund",
  "再不发货我就退款了",
])("%j does neither", (text) => {
  expect(refundWishes(text, ["2024001"]).size).toBe(0);
});

test.each([
  ["Refund 2024001 and 2024007", "2024001 2024007"],
  ["Refund orders #2024001, #2024007.", "2024001 2024007"],
  ["2024001 and 2024007 are late, I want a refund", "2024001 2024007"],
  ["2024001 and 2024007 need a refund", "2024001 2024007"],
  ["2024001 is late. So is 2024007. Refund both.", "2024001 2024007"],
  ["I want a refund. The orders are 2024001 and 2024007.", "2024001 2024007"],
  ["Refund 2024001 and tell me where 2024007 is", "2024001"],
  ["Refund 2024001, 2024007 can stay", "2024001"],
  ["Refund 2024001 but not 2024007", "2024001"],
  ["Refund 2024-001 and keep 2024007", "2024001"],
  ["Refund 2024001 not 2024007", "2024001"],
  ["Refund 2024001. Where is 2024007?", "2024001"],
  ["Where is 2024001? 2024007 is late, refund it.", "2024007"],
  ["Don't refund 2024001, refund 2024007", "2024007"],
  ["2024001和2024007都退款", "2024001 2024007"],
  ["2024001退款，2024007不用退款", "2024001"],
  ["退款2024001，2024007继续发货", "2024001"],
])("%j wants %s refunded", (text, expected) => {
  const wanted = [...refundWishes(text, ["2024001", "2024007"])].filter(([, wanted]) => wanted);
  expect(wanted.map(([id]) => id).join(" ")).toBe(expected);
});
