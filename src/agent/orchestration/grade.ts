import * as z from "zod/mini";
import { type Content, parts, type Sendable } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { type Condition, DECISION_CHARACTERS, holds } from "./choose.ts";
import type { Decider } from "./decider.ts";
import { excerpt, textOf } from "./member.ts";

type Level = "low" | "high";
type Scale = "complexity" | "risk";

export interface GradeOptions {
  /** On each scale, any matching `high` beats every matching `low`. */
  rules?: ({ when: Condition } & Partial<Record<Scale, Level>>)[];
  /** Asked only about what the rules leave open. */
  decider?: Decider;
}

export interface Grade extends Record<Scale, Level> {
  /** `strong` if either scale is high. */
  model: "cheap" | "strong";
  /** Whether to add a reviewer, which high risk calls for. */
  review: boolean;
}

const LONG_REQUEST = 2000;

const INSTRUCTIONS = `Grade the request. Complexity is high if it takes several steps of reasoning or expert
knowledge. Risk is high if a wrong result would cost money, lose data, harm someone or be hard to undo.`;

function byRules(content: Content, scale: Scale, { rules = [] }: GradeOptions): Level | undefined {
  const levels = rules.flatMap((rule) => (rule[scale] && holds(rule.when, content) ? rule[scale] : []));
  return levels.includes("high") ? "high" : levels[0];
}

/** What nothing decides is guessed from size for complexity, and taken as high for risk. */
export async function grade(task: TaskContext, work: Sendable, options: GradeOptions = {}): Promise<Grade> {
  const content = parts(work);
  const text = textOf(content);
  let complexity = byRules(content, "complexity", options);
  let risk = byRules(content, "risk", options);
  if (!complexity || !risk) {
    const level = z.enum(["low", "high"]);
    const decided = await options.decider?.(task, {
      name: "grade",
      instructions: INSTRUCTIONS,
      input: { request: excerpt(text, DECISION_CHARACTERS), files: content.files.length },
      schema: z.object({ complexity: level, risk: level }),
    });
    complexity ??=
      decided?.complexity ?? (text.length > LONG_REQUEST || content.files.length > 0 ? "high" : "low");
    // The decider cannot vouch for text that it was not shown.
    risk ??= decided && text.length <= DECISION_CHARACTERS ? decided.risk : "high";
  }
  const model = complexity === "high" || risk === "high" ? "strong" : "cheap";
  return { complexity, risk, model, review: risk === "high" };
}
