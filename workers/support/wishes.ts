// Reads from English or Chinese which orders a customer wants refunded. A wish only leads to a request for
// approval, and a missed one to an offer of a refund, so neither kind of mistake moves any money.
import { normalize } from "../orders/numbers.ts";

/** The ways to say it. Each is replaced by the one word, which keeps the patterns below short. */
const SYNONYMS =
  /\b(re-?fu?nd|reimburs)(s|e|ed|ing|ement)?\b|\bmoney back|\bpay me back|\breturn my money|(?<!did you )\bcancel\b|退掉|退[我还還回]?.{0,2}?[款钱錢费費]|把?[款钱錢]退|取消(?=订单|訂單|\d)/g;
const DECLINED = [
  /\b(no|not|never|without|dont|didnt|wont|wouldnt|over|instead of|rather than|rather not (get|have))( (longer|really|think i|want|wish|need|needing|ask|asking|request|requesting|looking|after|interested|in|for|to|be|to get|to have|it|you|give|issue|me|an?|any|my|the|full))* refund(?! yet)/,
  /refund[?:]? (is )?(no thank|no$|(not|isnt) (needed|necessary|required|what))|refund就?(不用|不必|算了)/,
  /((?<![能可么麼还還要再])不|别|別|[无無]需|[没沒]有?[想要说說])(想|要|用|需要|必|是|来|打算|申请|申請|给我|給我)*refund/,
];
/** "What is your refund policy?" and "If it has not shipped by Friday, refund it" ask for nothing yet. */
const NOT_A_REQUEST =
  /refund ?(polic|rules|terms|status|政策|规则|进度)|\b(if|unless)\b[^,]{0,40}\b(by|within|before|soon|today|tomorrow|week)\b|\b(if|unless)\b.{0,80}\bi( wi)?ll\b|\b(otherwise|or else)\b|如果.{0,20}([今明]天|[天周][内內])|再不|否则|否則|不然/;
const EVERY_ORDER = /\b(both|all|them|these|those|everything)\b|都|全部/;

const SENTENCE_END = /(?<!\bno)\.|\?(?! no thank)|[!;。\n]/;
const CONTRAST = /\b(?:but|except)\b|\b(?:not|keep)(?=(?: order)? ?#?\d)|但/;
const ONLY_NUMBERS = /^(orders?|no\.|too|please|订单|[\d #:])*$/;

/** Each of `orderIds` that `message` speaks of refunding: true if it wants that, false if it does not. */
export function refundWishes(message: string, orderIds: string[]): Map<string, boolean> {
  const text = normalize(message)
    .toLowerCase()
    .replace(/['’]/g, "")
    .replace(/[^\S\n]+/g, " ")
    .replace(SYNONYMS, "refund")
    .replace(/why (\w+ ){1,2}not refund/g, "refund");
  const wishes = new Map<string, boolean>();
  let subject = orderIds;
  for (const sentence of text.split(SENTENCE_END)) {
    const request = !NOT_A_REQUEST.test(sentence);
    for (const clause of clausesOf(sentence)) {
      const named = orderIds.filter((id) => clause.includes(id));
      // A clause that names no order goes on about the last that was named.
      if (named.length > 0) subject = named;
      if (!request || !/refund(?!able)/.test(clause)) continue;
      const wanted = !DECLINED.some((pattern) => pattern.test(clause));
      const meant = named.length === 0 && EVERY_ORDER.test(clause) ? orderIds : subject;
      for (const id of meant) wishes.set(id, wanted);
    }
  }
  return wishes;
}

/** A list of order numbers stays in one clause, whether it begins the clause or ends it. */
function clausesOf(sentence: string): string[] {
  const clauses: string[] = [];
  for (const part of sentence.split(CONTRAST)) {
    const [first = "", ...rest] = part.split(/,|\band\b/);
    clauses.push(first);
    for (const piece of rest) {
      const last = clauses.pop() ?? "";
      const list = ONLY_NUMBERS.test(piece) || (ONLY_NUMBERS.test(last) && /\d/.test(last));
      clauses.push(...(list ? [`${last} ${piece}`] : [last, piece]));
    }
  }
  return clauses;
}
