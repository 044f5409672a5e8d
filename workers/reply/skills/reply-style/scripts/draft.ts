import type { Case } from "../../../case.ts";
import type english from "../assets/en.json";

/** A whole reply from fixed phrases, in Chinese for a customer who writes it and otherwise in English. */
export default function draft(facts: Case, { files }: { files: Record<string, string> }): string {
  const { complaint, orders, unknown } = facts;
  // Japanese has Han characters too, among its kana.
  const chinese = /\p{sc=Han}/u.test(complaint) && !/[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(complaint);
  const phrases: typeof english = JSON.parse(files[`assets/${chinese ? "zh" : "en"}.json`] ?? "");

  const about = ({ status, refund }: Case["orders"][number]) => {
    if (refund === "issued") return phrases.refund.issued;
    if (status === "overdue") return `${phrases.status.overdue} ${phrases.refund[refund ?? "offer"]}`;
    const hasOurMoney = ["paid", "shipped", "delivered"].includes(status);
    return (
      phrases.status[status] + (hasOurMoney && refund === "ineligible" ? ` ${phrases.refund.ineligible}` : "")
    );
  };
  const late = orders.some(({ status, refund }) => status === "overdue" || refund === "issued");
  return [
    late ? phrases.sorryForDelay : phrases.sorry,
    ...orders.map((order) => fill(about(order), order)),
    ...unknown.map((id) => fill(phrases.unknown, { id })),
    ...(orders.length + unknown.length === 0 ? [phrases.noOrder] : []),
    fill(phrases.closing, facts),
  ].join("\n\n");
}

function fill(phrase: string, values: Record<string, unknown>): string {
  return phrase.replace(/\{(\w+)\}/g, (_, name) => String(values[name]));
}
