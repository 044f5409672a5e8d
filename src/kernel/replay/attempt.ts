import { AsyncLocalStorage } from "node:async_hooks";
import { stackOf, withoutSecrets } from "../../base/core/disclosure.ts";
import type { Env } from "../../base/core/env.ts";
import { FlotillaError, toFailure } from "../../base/core/errors.ts";
import { backoff, HOUR, MINUTE } from "../../base/core/time.ts";
import type { Usage } from "../../base/protocol/metadata.ts";
import { requireBudget, requireDailyBudget } from "../budget/budget.ts";
import { outcomeUnknown, Waiting } from "../run/control.ts";
import type { KernelStep, KernelStepOptions } from "../run/internal.ts";
import type { Scope } from "../run/scope.ts";
import type { StepOptions } from "../run/types.ts";
import { isUnordered, type Journal, type StepRecord } from "../tasks/journal.ts";
import { withdraw } from "../tasks/status.ts";
import { Attempt, stepFor } from "./step.ts";
import { logStepFailure } from "./step-failure.ts";
import { toStored } from "./stored-values.ts";

export interface StepSpec extends KernelStepOptions {
  key: string;
  kind: string;
  name: string;
  work(step: KernelStep): unknown;
}

/** A timer that is set for longer goes off at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const RETRIES = 2;

/** Characters of a step's input that are kept for its trace. */
const MOST_INPUT = 4000;

export const currentStep = new AsyncLocalStorage<Attempt>();

/** Runs a step's work once, and logs how that went: a result or a wait. */
export async function attempt(scope: Scope, spec: StepSpec, record: StepRecord): Promise<void> {
  const { log, daily } = scope;
  const { key: step, kind, name } = spec;
  let began: number | undefined;
  const wasCutOff = record.executing === true;
  const wasUncounted = wasCutOff && record.tokens === record.tokensBefore;
  try {
    withdraw(log, log.record.draftsOf(step));
    if (spec.repeatable === false && (wasCutOff || record.interruptions > 0)) throw outcomeUnknown(name);
    const need = needOf(log.record.journal, spec, record);
    if (need && daily.isStale) await daily.report();
    if (scope.closed) return;
    if (need) requireDailyBudget(scope, step, need);
    if (need) requireBudget(scope, step, need);
    if (record.startedAt === undefined) daily.spend({ steps: 1 });
    began = Date.now();
    const first = record.startedAt === undefined && {
      wording: spec.wording,
      input: tracedInput(spec),
      transient: spec.transient,
    };
    log.append({ type: "step", step, kind, name, ...first });
    if (!spec.isLocal) log.commit();
    const value = await execute(scope, spec, record, wasUncounted);
    // It throws an error that is not retried, since the work itself has succeeded.
    const stored = toStored(value, `The ${kind} "${name}" ran, but its result`);
    if (waitsForBatch(scope, spec)) await scope.nextBatch();
    if (!scope.closed) log.append({ type: "result", step, ...stored, timeMs: spentMs(spec, began) });
  } catch (error) {
    if (!scope.closed) {
      const entry = checked(setback(error, spec, record, scope.env));
      if (entry.type === "result") logStepFailure(scope, name, error);
      if (entry.error) withdraw(log, log.record.draftsOf(step));
      const cutOff = (wasCutOff && began === undefined && entry.type === "wait") || undefined;
      log.append({ ...entry, ...(cutOff && { cutOff }), step, timeMs: spentMs(spec, began) });
    }
  }
  daily.spend({ timeMs: spentMs(spec, began) });
}

/** A lone step has no write to share, and the order of replay already puts a tick between it and the next. */
function waitsForBatch(scope: Scope, { isLocal, key }: StepSpec): boolean {
  return !isLocal && (!scope.isAlone() || scope.inFlight.size > 0 || isUnordered(key));
}

/** A child accounts for its own time, and waiting for it is free. */
function spentMs({ followsChild }: StepSpec, began: number | undefined): number {
  return began === undefined || followsChild ? 0 : Date.now() - began;
}

/** Where the library takes a step, its wording or its annotations say what went in, and are not stored twice. */
function tracedInput({ input, isUnique, kind }: StepSpec): unknown {
  if (input === undefined || (!isUnique && ["tool", "model", "approve"].includes(kind))) return undefined;
  const json = JSON.stringify(input) ?? "null";
  return json.length > MOST_INPUT ? `${json.slice(0, MOST_INPUT).toWellFormed()}…` : JSON.parse(json);
}

/** What must be left of the budgets for this attempt to begin. */
function needOf(journal: Journal, spec: StepSpec, record: StepRecord): Partial<Usage> | undefined {
  const isFirst = record.startedAt === undefined;
  if (spec.exempt || (spec.followsChild && !isFirst)) return undefined;
  // With no tokens left a plain step may still deliver an answer, unless the task's plain steps spend tokens.
  const { spendsTokens = journal.spendsUnreserved || (isFirst && journal.usage.tokens === 0) } = spec;
  return { timeMs: 1, ...(isFirst && { steps: 1 }), ...(spendsTokens && { tokens: 1 }) };
}

function setback(
  error: unknown,
  { retries = RETRIES, backoffMs = 500 }: StepOptions,
  { failures }: StepRecord,
  env: Env,
) {
  if (error instanceof Waiting) {
    const { until, question, shortfall } = error;
    return { type: "wait", until, question, shortfall } as const;
  }
  const failure = withoutSecrets(toFailure(error), env);
  if (!failure.retryable || failures >= retries)
    return { type: "result", error: failure, stack: stackOf(error, env) } as const;
  const until = Date.now() + (failure.retryAfterMs ?? backoff(backoffMs, failures + 1, HOUR));
  return { type: "wait", until, error: failure } as const;
}

/** A wait until NaN would be neither due nor not due, for ever. */
function checked(entry: ReturnType<typeof setback>): ReturnType<typeof setback> {
  if (!Number.isNaN(entry.until)) return entry;
  const message = "A step was told to wait for a time that is not a number.";
  return {
    type: "result",
    error: { code: "invalid_params", message, next: "Correct run." },
    stack: undefined,
  };
}

async function execute(
  scope: Scope,
  spec: StepSpec,
  record: StepRecord,
  followsUncounted: boolean,
): Promise<unknown> {
  const { key, name, timeoutMs = 5 * MINUTE } = spec;
  const running = new Attempt(scope, key, name, followsUncounted);
  const timer = setTimeout(
    () => {
      // With attempts left, the next one finds the interruption and throws the same.
      const isLastChance = spec.repeatable === false && record.failures >= (spec.retries ?? RETRIES);
      running.abort(isLastChance ? outcomeUnknown(name) : timedOut(name, timeoutMs));
    },
    Math.min(timeoutMs, LONGEST_TIMER_MS),
  );
  scope.inFlight.add(running);
  try {
    const step = stepFor(running, record);
    return await running.unlessAborted(currentStep.run(running, async () => spec.work(step)));
  } finally {
    running.end();
    clearTimeout(timer);
    scope.inFlight.delete(running);
  }
}

function timedOut(name: string, timeoutMs: number): FlotillaError {
  const message = `The step "${name}" took longer than ${timeoutMs} ms.`;
  return new FlotillaError("step_timeout", message, "Raise its timeoutMs, or split it.", { retryable: true });
}
