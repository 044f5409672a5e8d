import { type Content, defineAgent, parts, type TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import type { Case } from "../reply/case.ts";
import { plan } from "./plan.ts";
import { read } from "./read.ts";
import { markWaiting, refund, withdraw } from "./refunds.ts";

const MAX_CHARACTERS = 20_000;
const WEEK_MS = 7 * 24 * 60 * 60 * 1000;

const shop = mcpServer("shop");

const agent = defineAgent({
  name: "support",
  description: "Resolves questions and complaints about orders: status, shipping, delays and refunds.",
  tags: ["support", "orders", "refunds"],
  async run(task) {
    const before = await task.step("recall", ({ memory }) => memory.get<Case>("last case"));
    return handle(task, task.content, before);
  },
});

/** Answers one message. `before` is the conversation's last, and an answer to the reply is handled like any other. */
async function handle(task: TaskContext, message: Content, before?: Case, turn = 1): Promise<unknown> {
  const complaint = message.text;
  if (complaint.length > MAX_CHARACTERS) task.reject(`A message holds at most ${MAX_CHARACTERS} characters.`);
  const known = before?.orders.map(({ id }) => id) ?? [];
  const request = `Translate into English:\n\n${complaint}`;
  const [{ language, wish }, found, english] = await Promise.all([
    read(task, complaint, before),
    lookUp(task, message, before?.offered ?? known),
    // The desk works without a translator.
    task.delegate("translator", request, { timeoutMs: 60_000 }).catch(() => undefined),
  ]);
  const { act, ...next } = plan(complaint, wish, found, before);
  const { question, handedOver } = next;

  // The desk files and remembers before it waits for staff, since the customer may write again meanwhile.
  const text = english && english.text !== complaint ? `${complaint}\n[English: ${english.text}]` : complaint;
  const orderIds = next.orders.map(({ id }) => id);
  const filing = { conversation: task.contextId, orderIds, text, needsPerson: handedOver };
  const { ticket } = (await shop.call(task, "open_ticket", filing)).data;
  const facts: Case = { ...found, ...next, ticket, complaint, language, wish, known };
  await task.step("remember", ({ memory }) => memory.set("last case", facts), { input: turn });

  let { orders } = facts;
  if (act && wish === "refund") orders = [await refund(task, act, language)];
  if (act && wish === "withdraw") orders = [await withdraw(task, act)];
  const { text: reply, options } = (await task.delegate("reply", { ...facts, orders })).data;
  if (!question) return parts(reply, { ticket, orders, unknown: facts.unknown, handedOver });

  const answer = await task.ask(reply, { options, freeText: true, timeoutMs: WEEK_MS }).catch((error) => {
    if (error.code !== "question_expired") throw error;
  });
  return answer && handle(task, answer, facts, turn + 1);
}

/** The orders last discussed go along, so that a follow-up need not repeat a number. */
async function lookUp(task: TaskContext, message: Content, discussed: string[]) {
  const { data } = await task.delegate("orders", parts(message, discussed)).catch((error) => {
    throw error.code === "child_rejected" ? task.reject(error) : error;
  });
  return { ...data, orders: await Promise.all(data.orders.map((order) => markWaiting(task, order))) };
}

export default agent.worker;
export const { Tasks, Fleet } = agent;
