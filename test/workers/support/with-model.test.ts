import { scriptedModel } from "flotilla/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startDesk } from "../desk.ts";
import { testConversations } from "./conversations.ts";

const model = await scriptedModel();
const desk = await startDesk({ settings: model.vars });
const { fleet, stage, say } = desk;
afterAll(async () => {
  await fleet.stop();
  await model.close();
});

/** Plays the reader and the writer, which are given their prompts' data. The translator repeats the text. */
function play({ read = () => ({ status: 400 }), write = ({ draft }) => draft, translation }) {
  model.respond(({ system, messages }) => {
    const { text } = messages[0];
    if (system.includes("Translate the text")) return translation ?? text.split("English:\n\n").at(-1);
    const data = JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
    return system.includes("Read a customer's") ? read(data) : write(data);
  });
}
const reading = (wish, more) => ({
  json: { language: "en", wish, ...more },
});

describe.concurrent("a model that reads rightly", () => {
  const WISHES = {
    "gift wrap": "person",
    "not trying": "status",
    other: "other",
    "never got": "person",
    还没到: "status",
  };
  const wishOf = (message) =>
    Object.entries(WISHES).find(([words]) => message.includes(words))?.[1] ?? "unclear";
  beforeAll(() =>
    play({
      read: ({ message }) => reading(wishOf(message), /\p{sc=Han}/u.test(message) && { language: "zh" }),
    }),
  );
  testConversations(desk);
});

test("the translator is shown the glossary, and can read its terms", async () => {
  const input = { skill: "glossary", path: "references/terms.csv" };
  model.script({ toolCalls: [{ name: "read_skill_file", input }] }, "Refund order 2024001");
  expect((await stage.send("translator", "订单2024001退款")).text).toBe("Refund order 2024001");
  const [first, second] = model.requests.slice(-2).map(({ body }) => JSON.stringify(body));
  expect(first).toContain("Keep every negation");
  expect(second).toContain("refund,退款,Rückerstattung");
});

test("a request in German goes up for approval, reaches staff in English, and is answered in German", async () => {
  const {
    ids: [id],
    say,
    ended,
    tickets,
  } = await desk.customer("2024001");
  const read = () => reading("refund", { language: "de" });
  play({
    read,
    write: ({ language, draft }) => `(${language}) ${draft}`,
    translation: "I want my money back",
  });
  const waiting = await say(id, await say("Ich will mein Geld zurück"));
  const decide = await desk.review(waiting);
  await decide("approve");
  expect((await ended(waiting)).text).toMatch(/^\(de\).*refunded 59.00 USD/s);
  expect((await tickets())[0].text).toContain("Geld zurück\n[English: I want my money back]");
  expect(model.requests.at(-1).system).toContain("The draft is the only source of facts");
});

test.each([
  ["fails", { status: 400 }],
  ["breaks the schema", reading("approve")],
  ["takes a complaint for patience", reading("nothing")],
])("a model that %s costs the customer no refund", async (_, answer) => {
  play({ read: () => answer });
  const reply = await say("2024010: no delivery, no refund");
  expect(reply.question?.kind).not.toBe("approval");
  expect(reply.text).toMatch(/Would you like a refund|can ask for a refund/);
});

test("a reply that loses a fact is sent back with the reason", async () => {
  play({
    write: ({ draft, problems: [problem] }) => (problem ? `${problem} ${draft}` : draft.replace(/1Z\w+/, "")),
  });
  expect((await say("Where is 2024002?")).text).toMatch(/^It leaves out 1Z\w+\. Thank you/);
});

test.each([
  ["makes up a number", ({ draft }) => `${draft} Here is 20 USD off.`],
  ["makes up a refund", ({ draft }) => `${draft} We have refunded you.`],
  ["drops a choice", ({ draft }) => draft.replace("keep waiting", "")],
  ["fails", () => ({ status: 400 })],
])("the draft is sent if the model %s", async (_, write) => {
  play({ write });
  expect((await say("Where is 2024010?")).text).toMatch(/^We are sorry.*"keep waiting" \/ "a person"\.$/s);
});
