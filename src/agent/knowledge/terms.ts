// What the full-text index holds for a passage, and what is asked of it. Changing this changes the stored format.
import { stemmer } from "stemmer";
import { wordsOf } from "../../base/protocol/words.ts";
import type { Passage } from "./types.ts";

const MOST_QUERY_TERMS = 64;

/**
 * A term has a list of passages for each of these counts, which holds those that have it at least so often.
 * A search reads a bounded part of each list, and so still meets the best passages for a common term.
 */
export const TIERS = [1, 2, 4];
/** One passage in so many is also in a term's sample list, whose length tells how common the term is. */
export const SAMPLED_ONE_IN = 32;
export const SAMPLE = "s";

const stem = (word: string) => (/^[a-z]+$/.test(word) ? stemmer(word) : word);

/** Each scope has tokens of its own, so no tenant's documents affect another's ranking or its time. */
export function tokenOf(scope: string, list: number | typeof SAMPLE, term: string): string {
  return `${scope.slice(0, 12)}${list}${term}`;
}

/** How often each term occurs. The title and the headings count twice, and the targets of links not at all. */
export function countTerms({ title, heading, text }: Pick<Passage, "title" | "heading" | "text">) {
  const said = [title, title, heading, heading, text.replace(/\]\([^\s()]*\)/g, "]")].join("\n");
  const counts = new Map<string, number>();
  const terms = wordsOf(said, "index").map(stem);
  for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1);
  return { counts, length: terms.length };
}

/** As a JSON object. Making a real one, whose keys are new each time, would take a third of all indexing. */
export function jsonOf(counts: Map<string, number>): string {
  return `{${Array.from(counts, ([term, count]) => `${JSON.stringify(term)}:${count}`).join()}}`;
}

export function tokensOf(scope: string, counts: Map<string, number>, isSampled: boolean): string {
  const tokens: string[] = [];
  for (const [term, count] of counts) {
    for (const tier of TIERS) if (count >= tier) tokens.push(tokenOf(scope, tier, term));
    if (isSampled) tokens.push(tokenOf(scope, SAMPLE, term));
  }
  return tokens.join(" ");
}

/** Letters and digits alone, so no query can use the index's own syntax. Of many, the longest tend to be the rarest. */
export function queryTerms(query: string): string[] {
  const terms = [...new Set(wordsOf(query, "query").map(stem))];
  return terms.sort((a, b) => b.length - a.length).slice(0, MOST_QUERY_TERMS);
}
