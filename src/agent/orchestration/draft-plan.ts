import * as z from "zod/mini";
import type { TaskContext } from "../../kernel/run/types.ts";
import { summaryOf } from "./choose.ts";
import type { Decider } from "./decider.ts";
import { excerpt, nameOf, textOf } from "./member.ts";
import type { Setback } from "./plan.ts";
import { type PlanStep, planFault } from "./plan-graph.ts";

const MAX_STEPS = 50;

const INSTRUCTIONS = `Break the goal into the fewest steps that reach it, each done by one of the agents.
A step's agent sees only the step's input, followed by the answers of the steps that it needs.
Steps that do not need each other run at the same time.
Mark a step risky if it spends money, deletes something or cannot be undone.
If there is an earlier attempt, plan only what remains, with new ids. Its finished steps may be needed.`;

export interface DraftOptions {
  decider: Decider;
  /** The agents that the plan may use; all delegates by default. */
  agents?: string[];
  instructions?: string;
  /** When replanning: what `replan` was given. */
  after?: Setback;
}

function describe({ plan, results, failures }: Setback): object {
  return {
    steps: plan.map(({ id, agent, needs }) => ({ id, agent: nameOf(agent), needs })),
    finished: Object.entries(results).map(([id, result]) => ({ id, answer: excerpt(textOf(result)) })),
    failed: Object.entries(failures).map(([id, { message }]) => ({ id, error: excerpt(message) })),
  };
}

/** A plan from the decider, or nothing if it abstains. The schema holds the checks, so a model can repair. */
export async function draftPlan(
  task: TaskContext,
  goal: string,
  { decider, agents: allowed, instructions = "", after }: DraftOptions,
): Promise<PlanStep[] | undefined> {
  const agents = (await task.delegates()).filter(({ name }) => allowed?.includes(name) ?? true);
  const names = agents.map(({ name }) => name);
  const finished = new Set(Object.keys(after?.results ?? {}));
  const step = z.object({
    id: z.string(),
    agent: z.string(),
    input: z.string(),
    needs: z.array(z.string()),
    risky: z.optional(z.boolean()),
  });
  const schema = z.object({ steps: z.array(step).check(z.minLength(1), z.maxLength(MAX_STEPS)) }).check(
    z.superRefine(({ steps }, context) => {
      const reused = steps.find(({ id }) => finished.has(id));
      const fault = reused
        ? `Step "${reused.id}" is finished; use a new id.`
        : planFault(steps, names, finished);
      if (fault) context.addIssue(fault);
    }),
  );
  const draft = await decider(task, {
    name: "plan",
    instructions: `${INSTRUCTIONS}\n${instructions}`.trim(),
    input: { goal, agents: agents.map(summaryOf), earlierAttempt: after && describe(after) },
    schema,
  });
  return draft?.steps;
}
