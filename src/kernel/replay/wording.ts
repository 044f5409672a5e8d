// A step whose text has changed is matched with the logged one in its place. If several of one shape have
// changed, they may also have changed places, and then their words must say which is which.
import type { Wording } from "../../base/protocol/entries.ts";

export interface Rewording {
  logged: Wording;
  requested: Wording;
}

/** A UUID or a time of day is one word, so that two of them do not share a piece by chance. */
const WHOLE = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?:\d{4}-\d\d-\d\dt)?\d\d?:\d\d[\d:.]*z?/;
/** In scripts that have no spaces, each character is a word. */
const WORD = new RegExp(
  `${WHOLE.source}|[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}]|[\\p{L}\\p{N}]+`,
  "gu",
);

function wordsOf({ text }: Wording): Set<string> {
  return new Set(text.toLowerCase().match(WORD));
}

/** The first match that could as well be another. */
export function findAmbiguous<Match extends Rewording>(matches: Match[]): Match | undefined {
  for (const group of Map.groupBy(matches, ({ logged }) => logged.shape).values()) {
    const texts = group.map(({ logged }) => wordsOf(logged));
    /** For each word that not all of them have, those that do. */
    const holders = new Map<string, number[]>();
    for (const [index, words] of texts.entries()) {
      for (const word of words) holders.get(word)?.push(index) ?? holders.set(word, [index]);
    }
    for (const [word, indexes] of holders) if (indexes.length === group.length) holders.delete(word);

    for (const [index, match] of group.entries()) {
      const own = texts[index] ?? new Set<string>();
      const shared = group.map(() => 0);
      for (const word of wordsOf(match.requested))
        for (const holder of holders.get(word) ?? []) shared[holder] = (shared[holder] ?? 0) + 1;
      const score = shared[index] ?? 0;
      // Texts that differ only in a time or a random id are the same text, and their order tells them apart.
      const isTwin = (other: Set<string>) =>
        own
          .symmetricDifference(other)
          .values()
          .every((word) => /\d/.test(word));
      const isRival = (other: Set<string>, at: number) =>
        (shared[at] ?? 0) > score ||
        (shared[at] === score && !isTwin(other) && !(own.size < other.size && own.isSubsetOf(other)));
      if (texts.some(isRival)) return match;
    }
  }
  return undefined;
}
