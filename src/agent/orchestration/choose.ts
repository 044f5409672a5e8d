import * as z from "zod/mini";
import { type Content, parts, type Sendable } from "../../base/protocol/content.ts";
import type { AgentDescription } from "../../base/protocol/operations.ts";
import { type AgentQuery, searchAgents } from "../../base/protocol/search.ts";
import type { KnownAgent } from "../../kernel/run/names.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import type { Decider } from "./decider.ts";
import { excerpt, textOf } from "./member.ts";

/** An agent by name, or all whose cards meet a query. */
export type Target<Name extends string = string> = KnownAgent<Name> | AgentQuery;

export type Condition = RegExp | ((content: Content) => boolean);

export interface Rule<Name extends string = string> {
  when: Condition;
  to: Target<Name>;
}

export interface ChoiceOptions<Name extends string = string> {
  /** The first that matches decides. */
  rules?: Rule<Name>[];
  /** Asked only if no rule matches. */
  decider?: Decider;
  /** Where the work goes if neither decides. */
  to?: Target<Name>;
}

export const DECISION_CHARACTERS = 8000;

export function holds(condition: Condition, content: Content): boolean {
  // Unlike `test`, `search` ignores the position that a /g expression remembers between tasks.
  return condition instanceof RegExp ? textOf(content).search(condition) >= 0 : condition(content);
}

export function summaryOf({ name, description, skills }: AgentDescription): object {
  return { name, description, skills: skills.map((s) => ({ name: s.name, description: s.description })) };
}

export function matching(agents: AgentDescription[], target: Target): AgentDescription[] {
  return typeof target === "string"
    ? agents.filter(({ name }) => name === target)
    : searchAgents(agents, target);
}

/** This agent's delegates, outside ones included, that meet `query`, best first. */
export async function findAgents(task: TaskContext, query: AgentQuery = {}): Promise<AgentDescription[]> {
  return searchAgents(await task.delegates(), query);
}

/** Rules, then the decider, then the default. Empty if the decider says that no agent will do. */
export async function chooseTargets(
  task: TaskContext,
  content: Content,
  { rules, decider, to }: ChoiceOptions,
): Promise<Target[] | undefined> {
  const rule = rules?.find(({ when }) => holds(when, content));
  if (rule) return [rule.to];
  const agents = decider ? await task.delegates() : [];
  if (decider && agents.length > 0) {
    const choice = await decider(task, {
      name: "route",
      instructions: "Name every agent that can handle the whole request by itself, or none if none can.",
      input: { request: excerpt(textOf(content), DECISION_CHARACTERS), agents: agents.map(summaryOf) },
      schema: z.object({ agents: z.array(z.enum(agents.map(({ name }) => name))) }),
    });
    if (choice && (choice.agents.length > 0 || to === undefined)) return choice.agents;
  }
  return to === undefined ? undefined : [to];
}

/** The agents that `route` would choose among, without sending anything. */
export async function chooseAgents(
  task: TaskContext,
  content: Sendable,
  options: ChoiceOptions,
): Promise<AgentDescription[]> {
  const targets = (await chooseTargets(task, parts(content), options)) ?? [];
  const agents = targets.length > 0 ? await task.delegates() : [];
  return [...new Set(targets.flatMap((target) => matching(agents, target)))];
}
