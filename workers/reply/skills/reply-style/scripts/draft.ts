import type { Case, CaseOrder } from "../../../case.ts";
import type english from "../assets/en.json";

/** `options` are the answers that the text's question offers. `support/words.json` must know each of them. */
export type Draft = { text: string; options: string[] };

/** A whole reply from fixed phrases, in English where `assets/` has none in the customer's language. */
export default function draft(facts: Case, { files }: { files: Record<string, string> }): Draft {
  const { orders, unknown, language, wish, followUp, handedOver, question } = facts;
  const say: typeof english = JSON.parse(files[`assets/${language}.json`] ?? files["assets/en.json"] ?? "");
  const overdue = orders.filter(({ status, refund }) => status === "overdue" && !refund);

  // What the customer has already been told is not said again.
  const isLost = followUp && wish === "unclear" && !handedOver;
  const keeps = wish === "keep" || wish === "withdraw";
  const short: Record<string, string> = wish === "date" || isLost ? say.date : keeps ? say.keep : {};
  function about({ status, refund }: CaseOrder): string {
    if (refund && refund !== "ineligible") return say.refund[refund];
    const isKnown = followUp && !refund && (wish === "nothing" || handedOver);
    const more = refund
      ? say.refund.ineligible
      : status === "overdue" && !question
        ? say.refund.possible
        : "";
    return `${isKnown ? "" : (short[status] ?? say.status[status])} ${more}`.trim();
  }
  const { refund, withdraw, keep, person, no } = say.option;
  const refunds = overdue.map(({ id }) => (orders.length > 1 ? `${refund} ${id}` : refund));
  const offers = {
    which: [person],
    refund: [...refunds, keep, person],
    withdraw: [withdraw, person, no],
    person: [person, no],
  };
  const options = question ? offers[question] : [];
  const isNews = !followUp && orders.length > 0;
  const paragraphs = [
    isNews && (overdue.length > 0 ? say.sorryForDelay : say.thanks),
    isLost && say.notUnderstood,
    ...orders.map((order) => fill(about(order), order)),
    ...unknown.map((id) => fill(say.unknown, { id })),
    handedOver ? fill(say.handedOver, facts) : isNews && fill(say.ticket, facts),
    wish === "nothing" && say.welcome,
    question && fill(say.question[question], { options: `"${options.join('" / "')}"` }),
  ];
  return { text: paragraphs.filter(Boolean).join("\n\n"), options };
}

function fill(phrase: string, values: Record<string, unknown>): string {
  return phrase.replace(/\{(\w+)\}/g, (_, name) => String(values[name]));
}
