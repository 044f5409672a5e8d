import { type Content, parts, type Sendable } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { invalidArgument, wholeNumber } from "./checks.ts";
import { type Escalation, escalateUnlessOff, stopped } from "./escalate.ts";
import { consult, excerpt, fieldOf, type Member, readChoice, textOf } from "./member.ts";

const VERDICTS = ["approved", "conditional", "rejected"] as const;

type Problem = string | string[] | undefined | false;

export interface ReviewOptions<Name extends string = string> {
  author: Member<Name>;
  /** Each says what is wrong with a draft, or gives nothing. The validator sees only drafts that pass. */
  checks?: ((draft: Content) => Problem | Promise<Problem>)[];
  validator?: Member<Name>;
  /** Drafts before a person is asked; 2 by default. */
  rounds?: number;
  escalation?: Escalation<"accept" | "stop">;
}

export interface Round {
  verdict: (typeof VERDICTS)[number];
  by: "checks" | "validator";
  issues: string[];
}

export interface Reviewed {
  draft: Content;
  /** `escalation`: a person, or the fallback, accepted it with the last round's issues open. */
  acceptedBy: Round["by"] | "escalation";
  rounds: Round[];
}

const HOW = `Review the draft against the request. Put your verdict alone on the first line: approved,
conditional (fine once the issues are fixed) or rejected. Then list the issues, one a line.`;

function issuesOf(answer: Content, hasVerdict: boolean): string[] {
  const listed = fieldOf(answer, "issues");
  if (Array.isArray(listed))
    return listed.map((item) => (typeof item === "string" ? item : JSON.stringify(item)));
  const lines = textOf(answer).trim().split("\n");
  const onFirstLine = hasVerdict && fieldOf(answer, "verdict") === undefined;
  return lines.slice(onFirstLine ? 1 : 0).flatMap((line) => line.trim().replace(/^[-*] /, "") || []);
}

async function examine(
  task: TaskContext,
  request: Sendable,
  draft: Content,
  { checks = [], validator }: ReviewOptions,
): Promise<Round> {
  const issues: string[] = [];
  for (const check of checks) issues.push(...[(await check(draft)) || []].flat());
  if (issues.length > 0) return { verdict: "rejected", by: "checks", issues };
  if (validator === undefined) return { verdict: "approved", by: "checks", issues };
  const answer = await consult(task, validator, parts(HOW, "Request:", request, "Draft:", draft));
  const verdict = readChoice(answer, "verdict", VERDICTS);
  // An unclear verdict approves nothing.
  return { verdict: verdict ?? "rejected", by: "validator", issues: issuesOf(answer, verdict !== undefined) };
}

/** Has the author draft and revise until the checks pass and the validator approves. */
export async function review<Name extends string>(
  task: TaskContext,
  request: Sendable,
  options: ReviewOptions<Name>,
): Promise<Reviewed> {
  const perTurn = wholeNumber("rounds", options.rounds ?? 2, 1);
  if (options.validator === undefined && !options.checks?.length) {
    throw invalidArgument("A review needs checks, a validator or both.");
  }
  const rounds: Round[] = [];
  for (let brief = request; ; ) {
    const draft = await consult(task, options.author, brief);
    const round = await examine(task, request, draft, options);
    rounds.push(round);
    if (round.verdict === "approved") return { draft, acceptedBy: round.by, rounds };

    const issues = round.issues.map((issue) => `\n- ${issue}`).join("");
    if (rounds.length % perTurn === 0) {
      const happened = `After round ${rounds.length} the draft is still ${round.verdict}:${excerpt(issues, 2000)}`;
      const choice = await escalateUnlessOff(
        task,
        `${happened}\nThe draft:\n${excerpt(textOf(draft), 2000)}`,
        ["accept", "revise", "stop"],
        "stop",
        options.escalation,
      );
      if (choice === "accept") return { draft, acceptedBy: "escalation", rounds };
      if (choice === "stop") {
        const next = "Make the request clearer, or allow more rounds.";
        throw stopped({ code: "review_failed", message: happened, next }, options.escalation);
      }
    }
    const ask =
      round.verdict === "conditional" ? "Change only what these issues need:" : "Do it again, avoiding:";
    brief = parts(request, "Your last draft:", draft, `${ask}${issues}`);
  }
}
