// The one definition of a word for the operators' search and for knowledge bases, used on what is indexed and on what is asked.

const NOT_ASCII = /[\x80-\uffff]/;
const MAYBE_WORD = /[a-z0-9\x80-\uffff]+/g;
const WORD = /[\p{L}\p{N}\p{M}]+/gu;
/** Scripts that put no spaces between words. */
const UNSPACED =
  /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]+)/u;
const LONGEST_WORD = 64;

/**
 * The words of a text, in lower case and without accents. Unspaced text gives each pair of neighbouring
 * characters. What is indexed also gives each single one, so that a query of one character finds it.
 */
export function wordsOf(text: string, use: "index" | "query"): string[] {
  if (!NOT_ASCII.test(text))
    return (text.toLowerCase().match(MAYBE_WORD) ?? []).map((word) => word.slice(0, LONGEST_WORD));
  const plain = text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC");
  const words: string[] = [];
  // Unicode's classes are slow to match, so they see only the runs that need them.
  for (const run of plain.toLowerCase().match(MAYBE_WORD) ?? []) {
    if (!NOT_ASCII.test(run)) words.push(run.slice(0, LONGEST_WORD));
    else for (const word of run.match(WORD) ?? []) addPieces(words, word, use);
  }
  return words;
}

function addPieces(words: string[], word: string, use: "index" | "query"): void {
  for (const [index, piece] of word.split(UNSPACED).entries()) {
    if (index % 2 === 0) {
      if (piece) words.push(piece.slice(0, LONGEST_WORD).toWellFormed());
      continue;
    }
    const characters = [...piece];
    for (const [at, character] of characters.entries()) {
      if (use === "index" || characters.length === 1) words.push(character);
      if (at > 0) words.push(characters[at - 1] + character);
    }
  }
}

/** Each of its words once. */
export function searchWords(text: string, use: "index" | "query"): string[] {
  // Most words of a long text are repeats, and dropping one costs less than normalising it.
  const distinct = NOT_ASCII.test(text) ? [...new Set(text.split(" "))].join(" ") : text;
  return [...new Set(wordsOf(distinct, use))];
}
