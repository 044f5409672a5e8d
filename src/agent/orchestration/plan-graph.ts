import type { Content, Sendable } from "../../base/protocol/content.ts";
import type { Member } from "./member.ts";

export interface PlanStep<Name extends string = string> {
  id: string;
  agent: Member<Name>;
  /** A value is sent ahead of the answers that the step needs. A function says all that is sent. */
  input?: Sendable | ((results: Record<string, Content>) => Sendable);
  needs?: string[];
  /** If it fails, the steps that need it run without its answer. */
  optional?: boolean;
  /** A person approves it first. */
  risky?: boolean;
}

/** Releases each step once all that it needs has settled. Steps in `settled` count as over already. */
export class Readiness {
  readonly initial: PlanStep[] = [];
  readonly #missing = new Map<string, number>();
  readonly #dependents = new Map<string, PlanStep[]>();

  constructor(plan: PlanStep[], settled: ReadonlySet<string>) {
    for (const step of plan.filter(({ id }) => !settled.has(id))) {
      const needs = new Set(step.needs?.filter((id) => !settled.has(id)));
      this.#missing.set(step.id, needs.size);
      if (needs.size === 0) this.initial.push(step);
      for (const id of needs) {
        const dependents = this.#dependents.get(id) ?? [];
        dependents.push(step);
        this.#dependents.set(id, dependents);
      }
    }
  }

  /** The steps that this one was the last to hold up. */
  settle(id: string): PlanStep[] {
    return (this.#dependents.get(id) ?? []).filter((step) => {
      const missing = (this.#missing.get(step.id) ?? 0) - 1;
      this.#missing.set(step.id, missing);
      return missing === 0;
    });
  }
}

function findCycle(plan: PlanStep[], settled: ReadonlySet<string>): string[] | undefined {
  const stuck = new Map(plan.filter(({ id }) => !settled.has(id)).map((step) => [step.id, step]));
  const readiness = new Readiness(plan, settled);
  const ready = new Set(readiness.initial);
  for (const { id } of ready) {
    stuck.delete(id);
    for (const step of readiness.settle(id)) ready.add(step);
  }
  // Every stuck step needs another, so following them must come round.
  const seen = new Set<string>();
  let id = stuck.keys().next().value;
  while (id !== undefined && !seen.has(id)) {
    seen.add(id);
    id = stuck.get(id)?.needs?.find((need) => stuck.has(need));
  }
  const path = [...seen];
  return id === undefined ? undefined : [...path.slice(path.indexOf(id)), id];
}

/** Why the plan cannot run, if there is a reason. */
export function planFault(
  plan: PlanStep[],
  agents: string[],
  settled: ReadonlySet<string>,
): string | undefined {
  const ids = new Set<string>();
  for (const { id, agent } of plan) {
    if (!id) return "A step has no id.";
    if (ids.has(id)) return `Two steps have the id "${id}".`;
    ids.add(id);
    if (typeof agent !== "function" && !settled.has(id) && !agents.includes(agent)) {
      return `Step "${id}" names the agent "${agent}", but those within reach are: ${agents.join(", ") || "none"}.`;
    }
  }
  for (const { id, needs } of plan) {
    const unknown = needs?.find((need) => !ids.has(need) && !settled.has(need));
    if (unknown !== undefined) return `Step "${id}" needs "${unknown}", which is not a step.`;
  }
  const cycle = findCycle(plan, settled);
  return cycle && `These steps need each other in a circle: ${cycle.join(" → ")}.`;
}
