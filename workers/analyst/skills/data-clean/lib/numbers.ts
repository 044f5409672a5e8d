// Numbers as people type them: 1,234.5 and 1.234,5, (12) and 12-, $5 and 5 kg.

export type Cell = string | number;
export type DecimalMark = "." | ",";

/** What a cell is worth under each decimal mark that fits it. "1,500" fits both, with two values. */
export interface Readings {
  "."?: number;
  ","?: number;
  unit: string;
}

const MISSING = /^(|-+|[–—?.]|n\.?\/?a\.?|nan|null|none|#[a-z/0]+[!?]?)$/i;
const SHAPE = /^([+-]?)(\p{Sc}?) ?([+-]?)([\d.,][\d.,' ]*(?:e[+-]?\d+)?)(-?) ?([%°\p{Sc}\p{L}][\p{L}/]*)?$/iu;
const DIGITS = {
  ".": /^([1-9]\d{0,2}([,' ]\d{2,3})*[,' ]\d{3}|\d*)(\.\d*)?(e.+)?$/i,
  ",": /^([1-9]\d{0,2}([.' ]\d{3})+|\d*)(,\d*)?(e.+)?$/i,
};

export function isMissing(cell: Cell): boolean {
  return MISSING.test(String(cell));
}

export function readNumber(cell: Cell): Readings | undefined {
  if (typeof cell === "number") return { ".": cell, ",": cell, unit: "" };
  if (cell.length > 64) return undefined;
  const text = cell.normalize("NFKC").replace(/[−–]/g, "-").replaceAll("’", "'");
  const [, before, currency, after, spelled, trailing, suffix = ""] =
    SHAPE.exec(text.replace(/^\((.+)\)$/, "-$1")) ?? [];
  const digits = spelled?.trim();
  if (!digits) return undefined;
  const sign = [before, after, trailing].includes("-") ? -1 : 1;
  const readings: Readings = { unit: currency + suffix };
  for (const mark of [".", ","] satisfies ("." | ",")[]) {
    const plain = digits.replace(/[.,' ]/g, (found) => (found === mark ? "." : ""));
    if (DIGITS[mark].test(digits) && Number.isFinite(Number(plain || Number.NaN))) {
      readings[mark] = sign * Number(plain);
    }
  }
  return "." in readings || "," in readings ? readings : undefined;
}

export function isLabel(cell: Cell): boolean {
  return !isMissing(cell) && !readNumber(cell);
}

/** The decimal marks that these cells prove: "1,5" proves the comma, and "1,500" proves nothing. */
export function provenMarks(cells: (Readings | undefined)[]): DecimalMark[] {
  const fitsOnly = (mark: DecimalMark, other: DecimalMark) =>
    cells.some((cell) => cell && mark in cell && !(other in cell)) ? [mark] : [];
  return [...fitsOnly(".", ","), ...fitsOnly(",", ".")];
}
