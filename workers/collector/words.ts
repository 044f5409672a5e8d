const segmenter = new Intl.Segmenter("en", { granularity: "word" });

/** The first words of a text in any script, in lower case. */
export function wordsOf(text: string): string[] {
  const plain = text.slice(0, 2000).normalize("NFKC").toLowerCase().replace(/[_.]/g, " ");
  return [...segmenter.segment(plain)].flatMap(({ segment, isWordLike }) => (isWordLike ? segment : []));
}

/** So that "regions" in a question finds the column "Region". */
export const singular = (word: string) => word.replace(/(?<=...)['’]?s$/, "");
