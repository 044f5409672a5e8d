import pLimit from "p-limit";
import { type Failure, FlotillaError } from "../../base/core/errors.ts";
import { type Content, parts, type Sendable } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { attempt, isRefusal, isStop } from "./attempt.ts";
import { wholeNumber } from "./checks.ts";
import { type FailureEscalation, requireApproval, retryOrThrow } from "./escalate.ts";
import { consult, excerpt, nameOf, textOf } from "./member.ts";
import { DEFAULT_LIMIT } from "./parallel.ts";
import { type PlanStep, planFault, Readiness } from "./plan-graph.ts";

/** By step id. */
export interface PlanResult {
  results: Record<string, Content>;
  failures: Record<string, Failure>;
}

/** A plan that could not finish. */
export interface Setback extends PlanResult {
  plan: PlanStep[];
}

export interface PlanOptions {
  limit?: number;
  /** Gives a plan to go on with. It may need finished steps, which never run again. */
  replan?(setback: Setback): PlanStep[] | undefined | Promise<PlanStep[] | undefined>;
  /** 2 by default. */
  maxReplans?: number;
  escalation?: FailureEscalation;
}

type Results = Map<string, Content>;

function inputOf(task: TaskContext, { input, needs = [] }: PlanStep, results: Results): Sendable {
  const needed = needs.flatMap((id) => {
    const result = results.get(id);
    return result ? [[id, result] as const] : [];
  });
  if (typeof input === "function") return input(Object.fromEntries(needed));
  const values = [...(input === undefined ? [] : [input]), ...needed.map(([, result]) => result)];
  return values.length > 0 ? parts(...values) : task.content;
}

async function runStep(task: TaskContext, step: PlanStep, results: Results): Promise<Content> {
  const input = inputOf(task, step, results);
  if (step.risky) {
    const name = nameOf(step.agent);
    const request = textOf(parts(input));
    await requireApproval(task, `Run step "${step.id}" with ${name}? ${excerpt(request)}`, {
      action: { name, arguments: request },
    });
  }
  return consult(task, step.agent, input);
}

/** Runs all that can run, so that a failure holds up only the steps that need it. */
async function advance(task: TaskContext, plan: PlanStep[], results: Results, concurrency: number) {
  const settled = new Set(results.keys());
  const agents = plan.some(({ agent }) => typeof agent === "string") ? await task.delegates() : [];
  const names = agents.map(({ name }) => name);
  const fault = planFault(plan, names, settled);
  if (fault) throw new FlotillaError("invalid_plan", fault, "Correct the plan, or bind the missing agent.");

  const readiness = new Readiness(plan, settled);
  const limit = pLimit(concurrency);
  const failures = new Map<string, Failure>();
  const blockers: (Failure & { id: string })[] = [];
  const start = async (step: PlanStep): Promise<void> => {
    const outcome = await limit(() => attempt(() => runStep(task, step, results)));
    if (outcome.failure) failures.set(step.id, outcome.failure);
    else results.set(step.id, outcome.value);
    if (outcome.failure && !step.optional) blockers.push({ ...outcome.failure, id: step.id });
    else await Promise.all(readiness.settle(step.id).map(start));
  };
  await Promise.all(readiness.initial.map(start));
  return { failures, blockers };
}

/** Runs a dependency graph, each step as soon as its inputs exist. */
export async function runPlan<Name extends string>(
  task: TaskContext,
  steps: PlanStep<Name>[],
  { limit = DEFAULT_LIMIT, replan, maxReplans = 2, escalation }: PlanOptions = {},
): Promise<PlanResult> {
  wholeNumber("limit", limit, 1);
  let replans = wholeNumber("maxReplans", maxReplans, 0);
  const results: Results = new Map();
  for (let plan: PlanStep[] = steps; ; ) {
    const { failures, blockers } = await advance(task, plan, results, limit);
    const state = { results: Object.fromEntries(results), failures: Object.fromEntries(failures) };
    const [first] = blockers;
    if (!first) return state;

    const stop = blockers.find(isStop);
    if (stop) throw FlotillaError.from(stop);
    const revised = replans-- > 0 ? await replan?.({ ...state, plan }) : undefined;
    if (revised) {
      plan = revised;
      continue;
    }
    const refusal = blockers.find(isRefusal);
    if (refusal) throw FlotillaError.from(refusal);
    const others = blockers.length > 1 ? ` (and ${blockers.length - 1} more)` : "";
    const message = `Step "${first.id}"${others} failed: ${first.message}`;
    await retryOrThrow(task, { code: "plan_failed", message, next: first.next }, escalation);
  }
}
