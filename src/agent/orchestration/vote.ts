import { type Failure, FlotillaError } from "../../base/core/errors.ts";
import { type Content, parts, type Sendable } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { invalidArgument, wholeNumber } from "./checks.ts";
import { type Escalation, escalateUnlessOff, stopped } from "./escalate.ts";
import { consult, excerpt, type Member, nameOf, readChoice, textOf } from "./member.ts";
import { parallel } from "./parallel.ts";

export interface VoteOptions<Option extends string, Name extends string = string> {
  voters: Member<Name>[];
  options: Option[];
  /** How many valid ballots it takes; more than half of the voters by default. */
  quorum?: number;
  /** Who breaks a tie: a person (the default), the order of `options`, or one more voter. */
  tie?: "person" | "first" | { judge: Member<Name> };
  escalation?: Escalation<NoInfer<Option>>;
}

export interface VoteResult<Option extends string> {
  winner: Option;
  decidedBy: "votes" | "tie rule";
  tally: Record<Option, number>;
  /** In the voters' order. One without a `choice` abstained. */
  ballots: { voter: string; choice?: Option; failure?: Failure }[];
}

async function ballot<Option extends string>(
  task: TaskContext,
  voter: Member,
  question: Sendable,
  options: Option[],
): Promise<Option> {
  const how = `Put one of these alone on the first line of your answer: ${options.join(", ")}.`;
  const answer = await consult(task, voter, parts(question, how));
  const choice = readChoice(answer, "choice", options);
  if (choice !== undefined) return choice;
  throw new FlotillaError(
    "invalid_choice",
    `${nameOf(voter)} named none of ${options.join(", ")}: ${excerpt(textOf(answer), 200)}`,
    "Have it answer with the option alone on the first line, or with { choice }.",
  );
}

async function breakTie<Option extends string>(
  task: TaskContext,
  question: Sendable,
  tied: [Option, ...Option[]],
  { tie = "person", escalation }: VoteOptions<Option>,
): Promise<Option> {
  if (tie === "first") return tied[0];
  if (tie !== "person") return ballot(task, tie.judge, question, tied);
  const happened = `The vote is tied between ${tied.join(" and ")}: ${excerpt(textOf(parts(question)))}`;
  // The fallback was named before anyone knew which options would tie.
  const fallback = escalation ? escalation.fallback : undefined;
  const options = [...new Set([...tied, ...(fallback === undefined ? [] : [fallback])])];
  const stop = options.some((option) => option.toLowerCase() === "stop") ? "stop the vote" : "stop";
  const choice = await escalateUnlessOff<string>(task, happened, [...options, stop], stop, escalation);
  if (choice !== stop) return choice as Option;
  const next = "Give the vote another tie rule, or decide by hand.";
  throw stopped({ code: "no_agreement", message: happened, next }, escalation);
}

/** Asks every voter at once, none seeing another's ballot. One that fails or is unclear abstains. */
export async function vote<const Option extends string, Name extends string = string>(
  task: TaskContext,
  question: Sendable,
  settings: VoteOptions<Option, Name>,
): Promise<VoteResult<Option>> {
  const { voters, options, quorum = Math.floor(voters.length / 2) + 1 } = settings;
  if (wholeNumber("quorum", quorum, 1) > voters.length) {
    throw invalidArgument(`The quorum is ${quorum}, but there are ${voters.length} voters.`);
  }
  if (options.length < 2 || new Set(options.map((option) => option.toLowerCase())).size < options.length) {
    throw invalidArgument("A vote needs two or more options that differ by more than letter case.");
  }
  const ballots: VoteResult<Option>["ballots"] = voters.map((voter, i) => ({ voter: nameOf(voter, i) }));
  const { results, failures } = await parallel(
    task,
    voters,
    async (voter, index) => ({ index, choice: await ballot(task, voter, question, options) }),
    { atLeast: 0 },
  );
  for (const { index, choice } of results) Object.assign(ballots[index] ?? {}, { choice });
  for (const { index, failure } of failures) Object.assign(ballots[index] ?? {}, { failure });
  if (results.length < quorum) {
    throw new FlotillaError(
      "no_quorum",
      `${results.length} of ${voters.length} voted, and the quorum is ${quorum}. ${failures[0]?.failure.message}`,
      "Check the voters that abstained, or lower the quorum.",
    );
  }

  const counts = options.map(
    (option) => [option, results.filter((r) => r.choice === option).length] as const,
  );
  const most = Math.max(...counts.map(([, count]) => count));
  const leaders = counts.filter(([, count]) => count === most).map(([option]) => option) as [Option];
  const tally = Object.fromEntries(counts) as Record<Option, number>;
  if (leaders.length === 1) return { winner: leaders[0], decidedBy: "votes", tally, ballots };
  return { winner: await breakTie(task, question, leaders, settings), decidedBy: "tie rule", tally, ballots };
}

/** Has `member` pick the best of `candidates`. */
export async function judge<T extends Content | Sendable, Name extends string = string>(
  task: TaskContext,
  member: Member<Name>,
  question: Sendable,
  candidates: T[],
): Promise<T> {
  if (candidates.length === 0) throw invalidArgument("A judge needs at least one candidate.");
  const numbers = candidates.map((_, index) => String(index + 1));
  const listed = candidates.flatMap((candidate, index) => [`Candidate ${index + 1}:`, candidate]);
  const number = numbers.length === 1 ? "1" : await ballot(task, member, parts(question, ...listed), numbers);
  return candidates[Number(number) - 1] as T;
}
