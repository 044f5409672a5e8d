import type { Case } from "../../../case.ts";

const CLAIMS_REFUND =
  /\b(have|has|'ve|was|been|will|'ll) (be |now |already |fully )*refund|refund (of .{1,20} )?(has been|is|was|will be) (issued|approved|processed|sent|on its way)|(issued|approved|processed) (a|the|your) (full )?refund|已.{0,4}退[款还回]/i;

/** What is wrong with `reply`, in words that a model can act on. Nothing, if the facts survived. */
export default function check({
  facts,
  draft,
  reply,
}: {
  facts: Case;
  draft: string;
  reply: string;
}): string[] {
  const needed = [
    facts.ticket,
    ...facts.unknown,
    ...facts.orders.flatMap(({ id, status, total, tracking }) => [
      id,
      ...(status === "refunded" ? [total] : []),
      ...(status === "shipped" && tracking ? [tracking] : []),
    ]),
  ];
  const known = new Set(numbersIn(draft));
  const refunded = facts.orders.some(({ status }) => status === "refunded");
  return [
    ...needed.filter((fact) => !reply.includes(fact)).map((fact) => `It leaves out ${fact}.`),
    ...numbersIn(reply)
      .filter((number) => !known.has(number))
      .map((number) => `It has the number ${number}, which the draft does not.`),
    ...(!refunded && CLAIMS_REFUND.test(reply) ? ["It tells of a refund, but there is none."] : []),
  ];
}

function numbersIn(text: string): string[] {
  return text.normalize("NFKC").match(/\d+(\.\d+)?/g) ?? [];
}
