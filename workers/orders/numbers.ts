// Tells order numbers from the phone numbers, dates and amounts that people write beside them.

/** This shop's numbers are a year and three digits. */
const OURS = /^20\d{5}$/;

// Each of these is tried on the few characters just before, or just after, a run of digits.
const ORDER_LABEL =
  /(\borders?|\bord|订单|訂單|(?<!快递|物流|运)单号|單號|注文)(number|num|nos?|nr|id|is|was|[编編番]?[号號]|[是为為码]|[\s#.:-])*$/i;
const HASH = /(#|\bno\.?)\s*$/i;
const PHONE_LABEL =
  /(\b((?<!\ba )phone|tel|telephone|mobile|cell|call|ring|text|whatsapp|fax)|电话|電話|手机|手機|致电|qq)(number|no|me|at|on|is|[号號码碼是]|[\s#.:])*(\d{2,4}[\s-]){0,2}$/i;
const AREA_CODE = /(\+(\d{1,4}[\s-]?){0,2}|\(\d{2,4}\)\s?|(?<!\d)\d{2,4}-)$/;
const OTHER_LABEL =
  /(\b(tracking|ticket|invoice|zip|postcode|apt|apartment|unit)|快递|物流|运单|邮编)(number|code|no|is|[单号是]|[\s#.:])*$/i;
const GLUED_BEFORE = /([$€£¥]\s?|\b(usd|eur|gbp|cny|rmb|jpy)\s?|[a-z_@])$/i;
const GLUED_AFTER =
  /^([\w.+-]*@\w|\.\d\d(?!\d| ?days|天)|,(\d{3}|00)(?!\d)|[-/]\d{1,4}(?!\d)|\s?(元(?!旦)|[块円€%]|(usd|eur|gbp|cny|rmb|jpy|dollars|euros|yuan|yen|days|hours)\b))/i;
const LIST_GAP = /^(and|or|[\s,;&/#、和与及])+$/i;

/** Full-width digits become plain ones, `2024-001` is joined, and what pasting leaves invisible goes. */
export function normalize(message: string): string {
  return message
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .replace(/\b(20\d\d)[ -](0\d\d)\b/g, "$1$2");
}

/** Numbers that might be orders count only if there is none that surely is. */
export function findOrderNumbers(message: string): string[] {
  const text = normalize(message);
  const sure = new Set<string>();
  const possible = new Set<string>();
  let listEnd = 0;
  for (const { 0: digits, index } of text.matchAll(/(?<!\d)\d{3,20}(?!\d)/g)) {
    const end = index + digits.length;
    const before = text.slice(Math.max(0, index - 32), index);
    if (GLUED_AFTER.test(text.slice(end, end + 32))) continue;
    const labelled = ORDER_LABEL.test(before);
    const hashed = HASH.test(before);
    const other = [PHONE_LABEL, AREA_CODE, OTHER_LABEL].some((pattern) => pattern.test(before));
    if (!labelled && (other || (!hashed && GLUED_BEFORE.test(before)))) continue;
    const listed = listEnd > 0 && digits.length === 7 && LIST_GAP.test(text.slice(listEnd, index));
    if (labelled || listed || OURS.test(digits)) {
      sure.add(digits);
      listEnd = end;
    } else if (hashed || digits.length === 7 || digits === text.trim()) possible.add(digits);
  }
  return [...(sure.size > 0 ? sure : possible)];
}
