// Numbers as people type them: 1,234.5 and 1.234,5, (12) and 12-, R$ 5, 5 kg and ١٢٫٥.

export type Cell = string | number;
export type DecimalMark = "." | ",";

/** What a cell is worth under each decimal mark that fits it. "1,500" fits both, with two values. */
export type Reading = Partial<Record<DecimalMark, number>> & { unit: string };

const MISSING = /^(|-+|[–—?]|\.+|n\.?\/?a\.?|nan|null|none|#[a-z/0]+[!?]?)$/i;
const CURRENCY = `[A-Z]{0,3}\\p{Sc}|(?:${Intl.supportedValuesOf("currency").join("|")}|kr|Rs|Rp)\\.?`;
const SHAPE = new RegExp(
  `^([+-]?)(${CURRENCY})? ?([+-]?)([\\d.,][\\d.,' ]*(?:[eE][+-]?\\d+)?)(-?) ?([%°\\p{Sc}\\p{L}][\\p{L}\\p{Sc}/]*\\.?)?$`,
  "u",
);
const DIGITS = {
  ".": /^([1-9]\d{0,2}([,' ]\d{2,3})*[,' ]\d{3}|\d*)(\.\d*)?(e.+)?$/i,
  ",": /^([1-9]\d{0,2}([.' ]\d{3})+|\d*)(,\d*)?(e.+)?$/i,
};

/** Arabic and Persian digits and typographic signs, with the plain ones that they stand for. */
const [OTHER, PLAIN] = ["٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹٫٬٪−–’", "01234567890123456789.'%--'"];
const toPlain = (sign: string) => PLAIN[OTHER.indexOf(sign)] ?? sign.replace(/\p{Cf}/u, "").normalize("NFKC");
export const plain = (cell: Cell = "") => String(cell).replace(/[^ -~]/gu, toPlain);

/** Small enough to be added up. */
const fits = (value: number) => Math.abs(value) < 1e300;

export function readNumber(cell: Cell = ""): Reading | undefined {
  if (typeof cell === "number") return fits(cell) ? { unit: "", ".": cell, ",": cell } : undefined;
  if (cell.length > 64) return undefined;
  const [, before, currency = "", after, spelled = "", trailing, suffix = ""] =
    SHAPE.exec(plain(cell).replace(/^\((.+)\)$/, "-$1")) ?? [];
  const sign = [before, after, trailing].includes("-") ? -1 : 1;
  const reading: Reading = { unit: currency + suffix };
  for (const mark of [".", ","] as const) {
    const value = Number.parseFloat(spelled.replace(/[.,' ]/g, (found) => (found === mark ? "." : "")));
    if (fits(value) && DIGITS[mark].test(spelled.trim())) reading[mark] = sign * value;
  }
  return "." in reading || "," in reading ? reading : undefined;
}

export const isMissing = (cell: Cell = "") => MISSING.test(String(cell));
export const isText = (cell?: Cell) => !isMissing(cell) && !readNumber(cell);
export const isYear = (cell?: Cell) => /^(19|20)\d\d$/.test(plain(cell));
