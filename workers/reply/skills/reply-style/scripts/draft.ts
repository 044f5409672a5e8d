import type { Case, CaseOrder } from "../../../case.ts";
import type english from "../assets/en.json";

/** `options` are the answers that the text's question offers. `support/words.json` must know each of them. */
export type Draft = { text: string; options: string[] };

/** A whole reply from fixed phrases, in English where `assets/` has none in the customer's language. */
export default function draft(facts: Case, { files }: { files: Record<string, string> }): Draft {
  const { orders, unknown, known = [], offered = [""], language, wish, handedOver, question } = facts;
  const say: typeof english = JSON.parse(files[`assets/${language}.json`] ?? files["assets/en.json"] ?? "");
  const overdue = orders.filter(({ status, refund }) => status === "overdue" && !refund);
  const isNotOverdue = orders.some(({ status }) => ["paid", "shipped", "delivered"].includes(status));
  const isNews = orders.some(({ id }) => !known.includes(id));

  // What the customer has already been told is said briefly, or not at all if they ask nothing more.
  const status = isNews ? say.status : { ...say.status, ...say.again };
  const isSilent = !isNews && (wish === "nothing" || wish === "person");
  const about = (order: CaseOrder) =>
    order.refund ? say.refund[order.refund] : isSilent ? "" : status[order.status];

  // An option that acts on an order is given for each, with its number unless there is only one order.
  const numbers = orders.length + unknown.length > 1 ? offered : [""];
  const spell = (option: string) => numbers.map((id) => fill(option, { id }).trim());
  const options = question ? [...new Set(say.options[question].flatMap(spell))] : [];
  const paragraphs = [
    isNews && (overdue.length > 0 ? say.sorryForDelay : say.thanks),
    ...orders.map((order) => fill(about(order), order)),
    ...unknown.map((id) => fill(say.unknown, { id })),
    overdue.length > 0 && !question && say.refund.possible,
    wish === "refund" && !question && isNotOverdue && say.refund.ineligible,
    handedOver ? fill(say.handedOver, facts) : isNews && fill(say.ticket, facts),
    wish === "nothing" && say.welcome,
    question && fill(say.question[question], { options: `"${options.join('" / "')}"` }),
  ];
  return { text: paragraphs.filter(Boolean).join("\n\n"), options };
}

function fill(phrase: string, values: Record<string, unknown>): string {
  return phrase.replace(/\{(\w+)\}/g, (_, name) => String(values[name]));
}
