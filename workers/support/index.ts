import { defineAgent, FlotillaError, parts, type TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import type { Case, CaseOrder } from "../reply/case.ts";
import { ignoring } from "./ignoring.ts";
import { plan } from "./plan.ts";
import { type Conversation, read } from "./read.ts";
import { refund, withdraw, withRequests } from "./refunds.ts";

const MAX_CHARACTERS = 20_000;
const WEEK_MS = 7 * 24 * 60 * 60 * 1000;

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

async function handle(task: TaskContext, complaint: string, before: Conversation, turn: number) {
  if (complaint.length > MAX_CHARACTERS) task.reject(`A message holds at most ${MAX_CHARACTERS} characters.`);
  task.progress("Asking orders and translator");
  const [reading, { data: lookup }, english] = await Promise.all([
    read(task, complaint, before),
    // The orders last discussed go along, so that a follow-up need not repeat a number.
    task.delegate("orders", parts(complaint, before.orderIds)).catch((error) => {
      throw error instanceof FlotillaError && error.code === "child_rejected" ? task.reject(error) : error;
    }),
    // The translation is for staff, and the desk works without it.
    task
      .delegate("translator", `Translate into English:\n\n${complaint}`, { timeoutMs: 60_000 })
      .catch(ignoring()),
  ]);
  const isNew = ({ id }: CaseOrder) => !before.orderIds.includes(id);
  const found = reading.otherOrder ? lookup.orders.filter(isNew) : lookup.orders;
  const entry = { conversation: task.contextId, orderIds: found.map(({ id }) => id) };
  const text =
    english && english.text !== complaint ? `${complaint}\n[In English: ${english.text}]` : complaint;
  const { ticket } = (await shop.call(task, "open_ticket", { ...entry, text })).data;

  const standing = await Promise.all(found.map((order) => withRequests(task, order)));
  const { wish, meant, question, handedOver: needsPerson } = plan(reading, standing, before);
  const { language } = reading;
  const next: Conversation = { language, orderIds: meant, question };
  if (question === "which") next.wish = wish === "unclear" ? (before.wish ?? wish) : wish;
  // Before any wait for staff, during which the customer may write again.
  const remember = (value: Conversation) =>
    task.step("remember", ({ memory }) => memory.set("desk", value), { input: [turn, value] });
  await remember(next);

  const act = wish === "refund" ? refund : wish === "withdraw" ? withdraw : undefined;
  const orders = await Promise.all(
    standing.map((order) => (act && meant.includes(order.id) ? act(task, order, language) : order)),
  );
  const isRefused = orders.some(({ refund = "" }) => ["denied", "ineligible", "decided"].includes(refund));
  const handedOver = needsPerson || isRefused;
  if (handedOver) {
    await shop.call(task, "open_ticket", { ...entry, text: "[For a person]", needsPerson: true });
    await remember({ ...next, question: "person" });
  }
  const followUp = found.length > 0 && !found.some(isNew);
  const facts: Case = {
    ...lookup,
    orders,
    ticket,
    complaint,
    language,
    wish,
    question,
    followUp,
    handedOver,
  };
  return { facts, next };
}

export default agent.worker;
export const { Tasks, Fleet } = agent;
