// Reads a message without a model. It takes a message at its word only if it knows every word of it, so a
// negation, a condition, a typo or a quoted mail is not mistaken for a request.
import { normalize, ORDER_NUMBER } from "../orders/numbers.ts";
import { type Case, Wish } from "../reply/case.ts";
import WORDS from "./words.json";

const KIND_OF = new Map(
  Object.entries(WORDS).flatMap(([kind, all]) => all.split(", ").map((phrase) => [phrase, kind] as const)),
);
const LONGEST_FIRST = [...KIND_OF.keys()].sort((a, b) => b.length - a.length);
const PHRASE = new RegExp(`(?<![a-z])(?:${LONGEST_FIRST.join("|")})(?![a-z])`, "g");

/** Gives nothing for a message that is not plain. */
export function plainWish(message: string, before?: Case): Wish | undefined {
  const text = normalize(message).toLowerCase().replace(/['’]/g, "");
  const kinds = text.match(PHRASE)?.map((phrase) => KIND_OF.get(phrase)) ?? [];
  const hasNumber = text.search(ORDER_NUMBER) >= 0;
  if (kinds.includes("other")) return hasNumber ? undefined : "other";
  if (/[\p{L}\p{N}>]/u.test(text.replace(ORDER_NUMBER, " ").replace(PHRASE, ""))) return undefined;

  // None of "no, refund", "my refund is late" and "refund?" is a plain request.
  const [wish, another] = Wish.options.filter((wish) => kinds.includes(wish));
  if (wish === "refund" && (another || kinds.includes("late", kinds.indexOf(wish)))) return undefined;
  if (wish) return (wish === "refund" || wish === "withdraw") && text.includes("?") ? undefined : wish;
  if (kinds.includes("yes") && before?.question && before.question !== "which") return before.question;
  if (kinds.includes("late")) return "unclear";
  if (kinds.includes("thanks") && !hasNumber) return "nothing";
  // After an offer, "ok" may take it up or only acknowledge it.
  if (kinds.includes("okay") && !hasNumber) return before?.question ? undefined : "nothing";
  // A bare number that answers "which order?" goes with the wish that came before.
  return before?.question === "which" && before.wish !== "other" ? before.wish : "status";
}
