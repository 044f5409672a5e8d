import type { AgentDescription } from "./operations.ts";

/** An agent must meet every field that is given. Letter case does not matter. */
export interface AgentQuery {
  /** A skill's id or name. */
  skill?: string;
  tag?: string;
  /** Shares at least one word with the card. */
  text?: string;
}

type Card = Pick<AgentDescription, "name" | "description" | "skills">;

const FILLER = new Set(
  `a about an and any are as at be by can do for from has have how i if in into is it its me my not of on or
  our please so that the their them then this to we what when which will with you your`.split(/\s+/),
);

/** Cut to a stem, so that "translates" finds "translator". The segmenter also splits Chinese and Thai. */
function wordsOf(text: string): Set<string> {
  const words = new Set<string>();
  const segmenter = new Intl.Segmenter("en", { granularity: "word" });
  for (const { segment, isWordLike } of segmenter.segment(text.toLowerCase())) {
    if (isWordLike && !FILLER.has(segment)) {
      words.add(segment.replace(/(?<=.{3})(ing|ed|es|s|e)$/, "").slice(0, 6));
    }
  }
  return words;
}

/** What a request is about shows in its opening, and it may be megabytes long. */
const SEARCHED_CHARACTERS = 2000;

function scoreOf(card: Card, wanted: Set<string>): number {
  const labels = [card.name, ...card.skills.flatMap(({ id, name, tags }) => [id, name, ...tags])];
  const prose = [card.description, ...card.skills.flatMap((s) => [s.description, ...(s.examples ?? [])])];
  const shared = (texts: string[]) => wordsOf(texts.join(" ")).intersection(wanted).size;
  return 2 * shared(labels) + shared(prose);
}

/** The agents that meet `query`, best first. */
export function rankAgents<T extends Card>(agents: T[], query: AgentQuery): { agent: T; score: number }[] {
  const has = (values: string[], value?: string) =>
    !value || values.some((other) => other.toLowerCase() === value.toLowerCase());
  const wanted = query.text === undefined ? undefined : wordsOf(query.text.slice(0, SEARCHED_CHARACTERS));
  return agents
    .filter(({ skills }) => {
      const names = skills.flatMap(({ id, name }) => [id, name]);
      const tags = skills.flatMap((skill) => skill.tags);
      return has(names, query.skill) && has(tags, query.tag);
    })
    .map((agent) => ({ agent, score: wanted ? scoreOf(agent, wanted) : 1 }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
}

export function searchAgents<T extends Card>(agents: T[], query: AgentQuery): T[] {
  return rankAgents(agents, query).map(({ agent }) => agent);
}
