// A conversation's messages in `step.memory`. Each task adds one exchange under a key of its own, so that it
// is deleted with that task. A summary stands for the exchanges before it, and is deleted with any of them.
// Nothing stored here changes, so a task that has recorded a `Head` sees the same history on every replay.
import { canonicalJson } from "../../base/core/json.ts";
import type { Child, Step } from "../../kernel/run/types.ts";
import type { Capacity } from "./history-limit.ts";
import { estimateTokens, type Message, mapFiles } from "./messages.ts";

const HEAD = "model/head";

export interface Head {
  /** The summary and the messages kept with it, how many those are, and how many exchanges they stand for. */
  window?: string;
  length: number;
  summarized?: number;
  /** How many messages of the next exchange it stands for too, having been made in the middle of that one. */
  skip?: number;
  exchanges?: number;
  tokens: number;
  /** The skills whose bodies are in the history, as `name@version`. */
  skills: string[];
  /** Tasks given to other agents, whose conversations a later task may go on with. */
  children: Child[];
  capacity?: Capacity;
}

export const EMPTY: Head = { length: 0, tokens: 0, skills: [], children: [] };

/** The head, corrected for whatever retention has deleted since it was stored. */
export function currentHead(step: Step): Head {
  const { memory } = step;
  const head = memory.get<Head>(HEAD) ?? headAfter(memory.get<Message[]>(exchangeKey(1)));
  const lostSummary = head.window !== undefined && !memory.has(windowKey(head.window));
  if (!lostSummary && exchangeKeys(head).every((key) => memory.has(key))) return head;
  const { exchanges = 0, children, capacity } = head;
  let summarized = exchanges;
  while (summarized > 0 && memory.has(exchangeKey(summarized))) summarized--;
  const rest = { ...EMPTY, summarized, exchanges, children, capacity };
  return { ...rest, tokens: estimateTokens(readHistory(step, rest)) };
}

export function readHistory(step: Step, head: Head): Message[] {
  const exchanges = exchangeKeys(head).flatMap((key) => step.memory.get<Message[]>(key) ?? []);
  return [...readWindow(step, head), ...exchanges.slice(head.skip)];
}

export function writeSummary({ memory }: Step, window: string, messages: Message[]): void {
  memory.set(windowKey(window), messages, { derived: true });
}

/** Stores `messages` as the next exchange, and `head` with that exchange counted. */
export function writeExchange({ memory }: Step, head: Head, messages: Message[]): void {
  const exchanges = (head.exchanges ?? 0) + 1;
  memory.set(exchangeKey(exchanges), messages);
  const next = { ...head, exchanges };
  const isImplied =
    exchanges === 1 && !memory.has(HEAD) && canonicalJson(next) === canonicalJson(headAfter(messages));
  if (!isImplied) memory.set(HEAD, next);
}

/** Most conversations have one exchange and nothing else to note, so their head is not stored. */
function headAfter(first: Message[] | undefined): Head {
  return first ? { ...EMPTY, exchanges: 1, tokens: estimateTokens(first) } : EMPTY;
}

function windowKey(window: string): string {
  return `model/window/${window}`;
}

function exchangeKey(number: number): string {
  return `model/exchange/${number}`;
}

function exchangeKeys({ summarized = 0, exchanges = 0 }: Head): string[] {
  return Array.from({ length: exchanges - summarized }, (_, index) => exchangeKey(summarized + index + 1));
}

/** Format 1 kept the whole history in one growing window, and its files under keys of their own. */
function readWindow({ memory }: Step, { window, length }: Head): Message[] {
  const messages = (window && memory.get<Message[]>(windowKey(window))) || [];
  return mapFiles(messages.slice(0, length), (file) => {
    if (file.data.type !== "reference") return file;
    return {
      ...file,
      data: { type: "data", data: memory.get<string>(file.data.reference.flotilla ?? "") ?? "" },
    };
  });
}
