import { defineAgent, FlotillaError, parts, type TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import type { Case } from "../reply/case.ts";
import { ignoring } from "./ignoring.ts";
import { plan } from "./plan.ts";
import { type Conversation, read } from "./read.ts";
import { refund, withdraw, withRequests } from "./refunds.ts";

const MAX_CHARACTERS = 20_000;
const WEEK_MS = 7 * 24 * 60 * 60 * 1000;
const REFUSALS = ["denied", "ineligible", "decided"];

const shop = mcpServer("shop");

const agent = defineAgent({
  name: "support",
  description: "Resolves questions and complaints about orders: status, shipping, delays and refunds.",
  tags: ["support", "orders", "refunds"],
  async run(task) {
    const kept = await task.step("recall", ({ memory }) => memory.get<Conversation>("desk"));
    let before = kept ?? { language: "en", orderIds: [] };
    // An answer to the desk's question is read like any other message, so it need not be one of the options.
    for (let message = task.content, turn = 1; ; turn++) {
      const { facts, next } = await handle(task, message.text || JSON.stringify(message), before, turn);
      const { ticket, orders, unknown, handedOver, question } = facts;
      const { text, options } = (await task.delegate("reply", facts)).data;
      if (!question) return parts(text, { ticket, orders, unknown, handedOver });
      const asking = task.ask(text, { options, freeText: true, timeoutMs: WEEK_MS });
      const answer = await asking.catch(ignoring("question_expired"));
      if (!answer) return;
      [message, before] = [answer, next];
    }
  },
});

/** What the customer wants, which orders that is about, and the message as staff get it. */
async function understand(task: TaskContext, message: string, before: Conversation) {
  if (message.length > MAX_CHARACTERS) task.reject(`A message holds at most ${MAX_CHARACTERS} characters.`);
  task.progress("Asking orders and translator");
  const request = `Translate into English:\n\n${message}`;
  const [reading, { data }, english] = await Promise.all([
    read(task, message, before),
    // The orders last discussed go along, so that a follow-up need not repeat a number.
    task.delegate("orders", parts(message, before.orderIds)).catch((error) => {
      throw error instanceof FlotillaError && error.code === "child_rejected" ? task.reject(error) : error;
    }),
    // The desk works without a translator.
    task.delegate("translator", request, { timeoutMs: 60_000 }).catch(ignoring()),
  ]);
  const isOther = (id: string) => reading.orderIds.includes(id) && !before.orderIds.includes(id);
  const found = data.orders.filter(({ id }) => !reading.otherOrder || isOther(id));
  const text = english && english.text !== message ? `${message}\n[In English: ${english.text}]` : message;
  return {
    reading,
    found: await Promise.all(found.map((order) => withRequests(task, order))),
    unknown: data.unknown,
    text,
  };
}

/** Files one message and acts on it. Gives the facts for the reply, and what to know at the next message. */
async function handle(task: TaskContext, complaint: string, before: Conversation, turn: number) {
  const { reading, found, unknown, text } = await understand(task, complaint, before);
  const orderIds = found.map(({ id }) => id);
  const file = (text: string, needsPerson?: true) =>
    shop.call(task, "open_ticket", { conversation: task.contextId, orderIds, text, needsPerson });
  const remember = (value: Conversation) =>
    task.step("remember", ({ memory }) => memory.set("desk", value), { input: [turn, value] });

  const { ticket } = (await file(text)).data;
  const { wish, meant, question, needsPerson } = plan(reading, found, before);
  const { language } = reading;
  const next: Conversation = { language, orderIds: meant, question };
  if (question === "which") next.wish = wish === "unclear" ? (before.wish ?? wish) : wish;
  // Before any wait for staff, during which the customer may write again.
  await remember(next);

  const act = wish === "refund" ? refund : wish === "withdraw" ? withdraw : undefined;
  const acting = found.map((order) => (act && meant.includes(order.id) ? act(task, order, language) : order));
  const orders = await Promise.all(acting);
  const handedOver = needsPerson || orders.some(({ refund = "" }) => REFUSALS.includes(refund));
  if (handedOver)
    await Promise.all([file("[For a person]", true), remember({ ...next, question: "person" })]);
  const followUp = found.length > 0 && orderIds.every((id) => before.orderIds.includes(id));
  const facts: Case = { ticket, complaint, orders, unknown, language, wish, question, followUp, handedOver };
  return { facts, next };
}

export default agent.worker;
export const { Tasks, Fleet } = agent;
