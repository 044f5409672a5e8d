import { textOf } from "flotilla/testing";
import { expect, test } from "vitest";
import { attach, config } from "../workers/brief/support.ts";
import { answerOf, approve, ask, startOnModel } from "./support.ts";

const desk = ["support", "orders", "translator", "reply", "shop"];
const brief = ["coordinator", "collector", "analyst", "reporter", "workspace"];
const fleet = await startOnModel([...[...desk, ...brief].map(config), { kind: "hub" }]);

test("the translator keeps an order number", async () => {
  const task = await ask(
    fleet.agent("translator"),
    "Translate into English: Wo ist meine Bestellung 2024002?",
  );
  expect(answerOf(task)).toMatch(/where.*order.*2024002/i);
});

test("the desk refunds an order once that is approved, and its reply has the amount", async () => {
  const support = fleet.agent("support");
  const paused = await ask(support, "I want a refund for order 2024001.");
  expect(textOf(paused)).toContain("Refund 59.00 USD");
  expect(answerOf(await approve(support, paused))).toContain("59.00");
});

test("a brief has the computed figures and the model's summary", async () => {
  const sales = attach("sales.csv", "region,revenue\nNorth,10\nNorth,30\nSouth,50\n", "text/csv");
  const report = answerOf(await ask(fleet.agent("coordinator"), [{ text: "Write a brief." }, sales]));
  expect(report).toContain("| revenue | 3 | 30 | 30 | 10 to 50 |");
  expect(report).toContain("## Summary");
  expect(report).not.toContain("the model failed");
});
