// A task spends from its agent's budget and, if it was delegated, from the share that its parent set aside.
// Shares come out of the parent's own budget, so a tree can never spend more than its root may.
import { DAY, MINUTE } from "../core/time.ts";
import { flotillaOf, type Question, type Usage } from "../protocol/metadata.ts";
import type { Message } from "../protocol/types.ts";
import { MEASURES, mapUsage, readUsage } from "../protocol/usage.ts";
import type { TaskLog } from "../tasks/log.ts";
import { failed } from "../tasks/status.ts";
import { Ended, Waiting } from "./control.ts";
import { answerTo } from "./questions.ts";
import type { Scope } from "./scope.ts";

type Measure = keyof Usage;
type BudgetScope = "agent" | "share";

const UNITS = { steps: "steps", tokens: "tokens", timeMs: "ms of work" };

/** How often a person or a parent has extended this budget. */
function extensions(log: TaskLog, which: BudgetScope): number {
  let count = 0;
  while (log.record.journal.questions.get(`budget-${which}-${count}`)?.answer?.approved) count++;
  return count;
}

function limitOf({ agent, log }: Scope, which: BudgetScope, measure: Measure): number {
  if (which === "agent") return agent.budget[measure] * (1 + extensions(log, which));
  return (log.record.created.budget?.[measure] ?? Infinity) + log.record.journal.granted[measure];
}

function leftOf(scope: Scope, which: BudgetScope, measure: Measure): number {
  const { usage, reserved } = scope.log.record.journal;
  return Math.max(limitOf(scope, which, measure) - usage[measure] - reserved[measure], 0);
}

export function available(scope: Scope): Usage {
  return mapUsage((measure) => Math.min(leftOf(scope, "agent", measure), leftOf(scope, "share", measure)));
}

/** Stands in a wait for a question that is put off, because a child may yet give budget back. */
const PUT_OFF = "budget-put-off";
const PUT_OFF_MS = MINUTE;

function hasWorkingChild({ log }: Scope, besides?: string): boolean {
  const { children, steps } = log.record.journal;
  return children.values().some(({ step, ended }) => {
    const follower = steps.get(step);
    return !ended && step !== besides && !follower?.result && !follower?.wait?.question;
  });
}

/** Whether a step that waits for budget should try again: some came back, or no more will. */
export function budgetChanged(scope: Scope, question: string | undefined): boolean {
  if (!question || !/^budget-(agent|share|put)-/.test(question)) return false;
  const left = available(scope);
  return MEASURES.every((measure) => left[measure] >= 1) || (question === PUT_OFF && !hasWorkingChild(scope));
}

/** Returns if something is left of each measure. Otherwise asks for more, and ends the task if refused. */
export function requireBudget(scope: Scope, step: string, measures: readonly Measure[] = MEASURES): void {
  const { log, agent } = scope;
  for (const which of ["agent", "share"] as const) {
    const id = `budget-${which}-${extensions(log, which)}`;
    const asked = log.record.journal.questions.get(id);
    // A denial stands even if a child has given some budget back since.
    if (asked?.answer) stop(scope, `More budget was denied to ${agent.name}.`);
    const measure = measures.find((candidate) => leftOf(scope, which, candidate) < 1);
    if (!measure) continue;
    const askAt = log.record.journal.childNewsAt + PUT_OFF_MS;
    if (!asked && Date.now() < askAt && hasWorkingChild(scope, step)) throw new Waiting(askAt, PUT_OFF);
    const what = `${agent.name} has used up this task's budget of ${limitOf(scope, which, measure)} ${UNITS[measure]}.`;
    const { caller, parent } = log.record.created;
    // Anyone can be a stranger, so their approval would make the agent's budget worthless.
    if (which === "agent" && caller.stranger) stop(scope, what);
    const question: Question = {
      id,
      kind: "budget",
      text: `${what} Approve to allow as much again and go on, or deny to stop.`,
      action: { name: "extend_budget", arguments: { scope: which, measure } },
    };
    // A parent answers once it next looks at its child, however long that takes.
    answerTo(log, step, question, { timeoutMs: which === "share" && parent ? undefined : DAY });
    stop(scope, what);
  }
}

/** The operator sets this budget, so a caller can choose only between waiting and stopping. */
export function requireDailyBudget(scope: Scope, step: string): void {
  const { daily, agent, log } = scope;
  // The ledger could not be reached, and spending blind is not safe.
  if (!daily.isKnown) throw new Waiting(Date.now() + 1000);
  const measure = daily.exhausted;
  if (!measure) return;
  const what = `${agent.name} has used up today's budget of ${daily.limit[measure]} ${UNITS[measure]}.`;
  const question: Question = {
    id: `budget-day-${daily.resetsAt}`,
    kind: "budget",
    text: `${what} Approve to go on at midnight UTC, or deny to stop.`,
    action: { name: "wait_for_budget", arguments: { scope: "day", measure } },
  };
  const answer = answerTo(log, step, question, { timeoutMs: daily.resetsAt - Date.now() });
  if (answer?.approved === false) stop(scope, what);
  throw new Waiting(daily.resetsAt);
}

function stop(scope: Scope, message: string): never {
  const next = "Ask for less at once, or raise the agent's budget.";
  scope.end(failed(scope.log, { code: "budget_exhausted", message, next }));
  throw new Ended();
}

/** The measure that a child lacks, if its question is one that its parent can settle from its own budget. */
export function lackingShare({ kind, action }: Question): Measure | undefined {
  const { scope, measure } = (action?.arguments ?? {}) as { scope?: unknown; measure?: unknown };
  return kind === "budget" && scope === "share" ? MEASURES.find((known) => known === measure) : undefined;
}

/** A parent says how much it grants. A person grants as much again. */
export function applyGrant(log: TaskLog, question: Question, answer: Message): void {
  const { created, journal } = log.record;
  if (!lackingShare(question) || !journal.questions.get(question.id)?.answer?.approved) return;
  const offered = readUsage(flotillaOf(answer).budget);
  const budget = mapUsage((measure) => offered[measure] ?? Math.max(created.budget?.[measure] ?? 0, 1));
  log.append({ type: "granted", budget });
}
