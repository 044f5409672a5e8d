import { expect, test } from "vitest";
import en from "../../../workers/reply/skills/reply-style/assets/en.json";
import zh from "../../../workers/reply/skills/reply-style/assets/zh.json";
import { plainWish } from "../../../workers/support/plain.ts";

const wishOf = (text, before) => plainWish(text.replace("$", "2024001"), before);

test.each([
  "I never said I want a refund for $",
  "No, refund $",
  "Refund $. Actually no.",
  "Refund $? No thanks.",
  "Refund $?",
  "If $ has not shipped by Friday, refund it",
  "If $ has not shipped by Friday... refund it",
  "I don't want to\ncancel order $",
  "Where is my refund for $?",
  "My refund for $ never came",
  "$ is late, refund my other order",
  "refnud $",
  "Ich will mein Geld für $ zurück",
  "如果$还没发货，请退款",
  "$退款了吗",
  "$不退了？",
  "Well? $\n\n-----Original Message-----\nCancel your order.\nRefund",
  "$\n\n> Refund",
])("%j is not plain", (text) => {
  expect(wishOf(text)).toBeUndefined();
});

test.each([
  ["Order $ has still not shipped. I want my money back.", "refund"],
  ["Please cancel order $. Thanks!", "refund"],
  ["订单$一直没发货，我要退款", "refund"],
  ["No, don't refund it", "withdraw"],
  ["另外那个订单我要退款", "other"],
  ["$ never came", "unclear"],
  ["ok thanks", "nothing"],
  ["I'd like to cancel order #2024034 and get a full refund, thanks", "refund"],
  ["$, thanks", "status"],
])("%j means %s", (text, wish) => {
  expect(wishOf(text)).toBe(wish);
});

test("a yes takes what was offered, and an ok does not", () => {
  for (const question of ["refund", "withdraw", "person"]) expect(wishOf("yes", { question })).toBe(question);
  expect(wishOf("yes", { question: "which", wish: "status" })).toBe("status");
  for (const okay of ["ok", "好的"]) {
    expect([wishOf(okay), wishOf(okay, { question: "refund" })]).toEqual(["nothing", undefined]);
  }
  expect(wishOf("ok, please do", { question: "refund" })).toBe("refund");
});

test.each([en, zh])("every option means what it says (%#)", ({ options }) => {
  const meanings = Object.entries(options).map(([question, all]) => [
    question,
    all.map((option) => wishOf(option.replace("{id}", "$"), { question })),
  ]);
  expect(Object.fromEntries(meanings)).toEqual({
    which: ["person"],
    refund: ["refund", "nothing", "person"],
    withdraw: ["withdraw", "nothing"],
    person: ["person", "nothing"],
  });
});
