import type { Case } from "../../../case.ts";

type Attempt = { facts: Case; draft: string; options: string[]; reply: string };

const CLAIMS_REFUND =
  /\b(have|has|'ve|was|been|will|'ll) (be |now |already |fully )*refund|refund (of .{1,20} )?(has been|is|was|will be) (issued|approved|processed|sent|on its way)|(issued|approved|processed) (a|the|your) (full )?refund|已.{0,4}退[款还回]/i;

const numbersIn = (text: string): string[] => text.normalize("NFKC").match(/\d+(\.\d+)?/g) ?? [];

/** What is wrong with `reply`, in words that a model can act on. Nothing, if the draft's facts survived. */
export default function check({ facts: { ticket, unknown, orders }, draft, options, reply }: Attempt) {
  const ofOrders = orders.flatMap(({ id, total, tracking }) => [id, total, tracking ?? ""]);
  const needed = [ticket, ...unknown, ...ofOrders, ...options].filter((fact) => draft.includes(fact));
  const madeUp = numbersIn(reply).filter((number) => !numbersIn(draft).includes(number));
  const refunded = orders.some(({ status }) => status === "refunded");
  return [
    ...needed.filter((fact) => !reply.includes(fact)).map((fact) => `It leaves out ${fact}.`),
    ...madeUp.map((number) => `It has the number ${number}, which the draft does not.`),
    ...(!refunded && CLAIMS_REFUND.test(reply) ? ["It tells of a refund, but there is none."] : []),
  ];
}
