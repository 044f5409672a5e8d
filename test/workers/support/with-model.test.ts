import { scriptedModel } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { startDesk } from "../desk.ts";

const model = await scriptedModel();
const { fleet, stage, say } = await startDesk({ settings: model.vars });
afterAll(async () => {
  await fleet.stop();
  await model.close();
});

/** Plays the translator with `translation`, and the writer with `write`, which is given the prompt's data. */
function play(translation, write) {
  model.respond(({ system, messages }) => {
    if (system.includes("Translate the text")) return translation;
    const { text } = messages.at(-1);
    return write(JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1)));
  });
}

test("the translator is shown the glossary, and can read its terms", async () => {
  const input = { skill: "glossary", path: "references/terms.csv" };
  model.script({ toolCalls: [{ name: "read_skill_file", input }] }, "Refund order 2024001");
  expect((await stage.send("translator", "订单2024001退款")).text).toBe("Refund order 2024001");
  const [first, second] = model.requests.slice(-2).map(({ body }) => JSON.stringify(body));
  expect(first).toContain("Keep every negation");
  expect(second).toContain("refund,退款,Rückerstattung");
});

test("a refund asked for in another language is understood from its translation", async () => {
  play("I want a refund for order 2024001", ({ draft }) => `Guten Tag! ${draft}`);
  const asked = await say("Ich will mein Geld für Bestellung 2024001 zurück");
  expect(asked.text).toContain("Refund 59.00 USD");
  expect((await say("approve", asked)).text).toMatch(/^Guten Tag!.*refunded 59.00 USD/s);
  expect(model.requests.at(-1).system).toContain("The draft is the only source of facts");
});

test("a mistranslation does not outweigh the customer's own words", async () => {
  play("I want a refund for 2024007", ({ draft }) => draft);
  expect((await say("2024007 我不要退款")).state).toBe("completed");
});

test("a reply that loses a fact is sent back with the reason", async () => {
  play(
    "Where is 2024002?",
    ({ draft, problems }) => `${problems[0] ?? ""} ${problems[0] ? draft : draft.replace(/1Z\w+/, "")}`,
  );
  expect((await say("Where is 2024002?")).text).toMatch(/^It leaves out 1Z\w+\. Thank you/);
});

test.each([
  ["makes up a number", ({ draft }) => `${draft} Here is 20 USD off.`],
  ["makes up a refund", ({ draft }) => `${draft} We have refunded you.`],
  ["fails", () => ({ status: 400 })],
])("the draft is sent if the model %s", async (_, write) => {
  play({ status: 400 }, write);
  expect((await say("Where is 2024010?")).text).toMatch(/^We are sorry.*Write again at any time\.$/s);
});
