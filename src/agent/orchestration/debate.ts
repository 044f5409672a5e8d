import { type Content, parts, type Sendable } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { invalidArgument, wholeNumber } from "./checks.ts";
import { type Escalation, escalateUnlessOff, stopped } from "./escalate.ts";
import { consult, excerpt, fieldOf, type Member, nameOf, textOf } from "./member.ts";
import { parallel } from "./parallel.ts";
import { judge } from "./vote.ts";

export interface Statement {
  /** The debater's number, from 1. */
  number: number;
  debater: string;
  content: Content;
}

export interface DebateOptions<Name extends string = string> {
  debaters: Member<Name>[];
  /** 3 by default. */
  rounds?: number;
  /** By default, whether all have the same `position` in their data, or else the same first line. */
  agree?(statements: Statement[]): boolean;
  /** Picks a closing statement if they still disagree. Without one, a person does. */
  judge?: Member<Name>;
  /** The fallback is a debater's number, as text, or `stop`. */
  escalation?: Escalation;
}

export interface Debated {
  answer: Content;
  decidedBy: "agreement" | "judge" | "escalation";
  rounds: Statement[][];
}

function samePosition(statements: Statement[]): boolean {
  const positions = statements.map(({ content }) => {
    const position = fieldOf(content, "position") ?? textOf(content).trim().split("\n", 1)[0];
    return JSON.stringify(position).toLowerCase();
  });
  return positions[0] !== '""' && new Set(positions).size === 1;
}

const OPENING = "Put your position alone on the first line, then your reasons.";
const REBUTTAL = `Weigh the statements above, then answer again. ${OPENING} To agree, copy that first line.`;

function briefFor(question: Sendable, number: number, last: Statement[] | undefined): Content {
  if (!last) return parts(question, OPENING);
  const heard = last.flatMap((s) => [s.number === number ? "You said:" : `${s.debater} said:`, s.content]);
  return parts(question, ...heard, REBUTTAL);
}

/** Debaters answer at once, then again having read each other, until they agree or the rounds run out. */
export async function debate<Name extends string>(
  task: TaskContext,
  question: Sendable,
  options: DebateOptions<Name>,
): Promise<Debated> {
  const { debaters, agree = samePosition } = options;
  if (debaters.length < 2) throw invalidArgument("A debate needs two or more debaters.");
  const rounds: Statement[][] = [];
  let last: Statement[] | undefined;
  while (rounds.length < wholeNumber("rounds", options.rounds ?? 3, 1)) {
    const speak = async (debater: Member, index: number) => ({
      number: index + 1,
      debater: nameOf(debater, index),
      content: await consult(task, debater, briefFor(question, index + 1, last)),
    });
    last = (await parallel(task, debaters, speak, { atLeast: 2 })).results;
    rounds.push(last);
    // A debater who failed has not agreed.
    if (last[0] && last.length === debaters.length && agree(last)) {
      return { answer: last[0].content, decidedBy: "agreement", rounds };
    }
  }

  const closing = last ?? [];
  if (options.judge !== undefined) {
    const candidates = closing.map(({ content }) => content);
    return { answer: await judge(task, options.judge, question, candidates), decidedBy: "judge", rounds };
  }
  const positions = closing.map((s) => `\n${s.number}. ${s.debater}: ${excerpt(textOf(s.content))}`).join("");
  const happened = `There is no agreement after round ${rounds.length}:${positions}`;
  const numbers = closing.map(({ number }) => String(number));
  let { escalation } = options;
  // The debater named as the fallback may have failed in the last round.
  if (escalation && !numbers.includes(escalation.fallback ?? ""))
    escalation = { ...escalation, fallback: "stop" };
  const choice = await escalateUnlessOff(task, happened, [...numbers, "stop"], "stop", escalation);
  const chosen = closing.find(({ number }) => String(number) === choice);
  if (chosen) return { answer: chosen.content, decidedBy: "escalation", rounds };
  const next = "Give the debate a judge, or more rounds.";
  throw stopped({ code: "no_agreement", message: happened, next }, escalation);
}
