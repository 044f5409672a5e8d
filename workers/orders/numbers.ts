/** This shop's numbers are a year and three digits. For anything else the desk asks. */
export const ORDER_NUMBER = /(?<!\d)20\d{5}(?!\d)/g;

/** Unicode lists every script's digits in a row, from zero to nine. */
function digitValue(point: number): number {
  return /\p{Nd}/u.test(String.fromCodePoint(point - 1)) ? (digitValue(point - 1) + 1) % 10 : 0;
}

/** Digits of any script become plain ones, `2024-001` is joined, and what pasting leaves invisible goes. */
export function normalize(message: string): string {
  return message
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .replace(/\p{Nd}/gu, (digit) => String(digitValue(digit.codePointAt(0) ?? 0)))
    .replace(/\b(20\d\d)[ -](0\d\d)\b/g, "$1$2");
}

export function findOrderNumbers(message: string): string[] {
  return [...new Set(normalize(message).match(ORDER_NUMBER))];
}
