// Reads a message without a model. It takes a sentence at its word only if it knows every word of it, so a
// negation, a condition or a typo is not mistaken for a request.
import { findOrderNumbers, normalize, ORDER_NUMBER } from "../orders/numbers.ts";
import { Wish } from "../reply/case.ts";
import type { Conversation, Reading } from "./read.ts";
import WORDS from "./words.json";

const KIND_OF = new Map(
  Object.entries(WORDS).flatMap(([kind, all]) => all.split(", ").map((phrase) => [phrase, kind] as const)),
);
const LONGEST_FIRST = [...KIND_OF.keys()].sort((a, b) => b.length - a.length);
const PHRASE = new RegExp(`(?<![a-z])(?:${LONGEST_FIRST.join("|")})(?![a-z])`, "g");
const QUOTE_OR_SIGNATURE = /^(?:>|--|from:|on .* wrote:|sent from|.*(?:regards|thanks),\s*$)/m;

const kindsIn = (text: string) => new Set(text.match(PHRASE)?.map((phrase) => KIND_OF.get(phrase)));

/** Nothing, for a sentence that is only a greeting, a number, thanks or "it has not shipped". */
function wishIn(sentence: string, { question }: Conversation): Wish | undefined {
  if (/[\p{L}\p{N}]/u.test(sentence.replace(ORDER_NUMBER, " ").replace(PHRASE, ""))) return "unclear";
  const kinds = kindsIn(sentence);
  const [wish, another] = Wish.options.filter((wish) => kinds.has(wish));
  const isMixed = kinds.has("no") || (kinds.has("late") && findOrderNumbers(sentence).length > 1);
  if (another || (wish === "refund" && isMixed)) return "unclear";
  if (wish) return wish;
  const offer = question === "which" ? undefined : question;
  if (kinds.has("no")) return offer ? "nothing" : "unclear";
  return kinds.has("yes") || (kinds.has("all") && !kinds.has("late")) ? offer : undefined;
}

/** `isSure` tells whether all of the message was understood, and says one thing. */
export function readPlainly(message: string, before: Conversation): Reading & { isSure: boolean } {
  const whole = normalize(message).toLowerCase().replace(/['’]/g, "");
  const [text = "", quoted] = whole.split(QUOTE_OR_SIGNATURE);
  const sentences = text.split(/[.!?;。\n]/).filter((sentence) => wishIn(sentence, before));
  const wishes = sentences.map((sentence) => wishIn(sentence, before));
  const kinds = kindsIn(text);
  // The last word stands. A bare number answers "which order?", and goes with the wish that came before.
  const closes = kinds.has("thanks") || (kinds.has("ok") && !before.question);
  const onlyThanks = closes && !kinds.has("late") && !findOrderNumbers(text).length;
  const last = wishes.at(-1) ?? (onlyThanks ? "nothing" : (before.wish ?? "status"));
  const named = findOrderNumbers(sentences.at(-1) ?? text);
  const isSure = quoted === undefined && last !== "unclear" && wishes.every((wish) => wish === last);
  // A bare number or an "ok" leaves the language as it was. Japanese has Han characters too, among its kana.
  const earlier = before.language === "zh" && /[a-z] [a-z]/.test(text) ? "en" : before.language;
  return {
    language: /\p{sc=Han}/u.test(text) && !/\p{sc=Hiragana}/u.test(text) ? "zh" : earlier,
    wish: isSure || ["refund", "withdraw", "person"].includes(last) ? last : "unclear",
    orderIds: named.length === 0 && kindsIn(sentences.at(-1) ?? "").has("all") ? before.orderIds : named,
    otherOrder: kinds.has("other"),
    isSure,
  };
}
