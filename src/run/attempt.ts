import { AsyncLocalStorage } from "node:async_hooks";
import { FlotillaError, toFailure } from "../core/errors.ts";
import { digest } from "../core/hash.ts";
import { backoff, HOUR, MINUTE } from "../core/time.ts";
import { withdrawal } from "../protocol/artifacts.ts";
import { Content } from "../protocol/content.ts";
import type { EntryBody } from "../protocol/entries.ts";
import { formatTraceparent, spanIdOf } from "../protocol/traceparent.ts";
import { mapUsage } from "../protocol/usage.ts";
import type { StepRecord } from "../tasks/journal.ts";
import { available, requireBudget, requireDailyBudget } from "./budget.ts";
import { Ended, Waiting } from "./control.ts";
import { answerTo } from "./questions.ts";
import type { Scope } from "./scope.ts";
import type { Step, StepOptions } from "./types.ts";

export interface StepSpec extends StepOptions {
  key: string;
  kind: string;
  name: string;
  work(step: Step): unknown;
}

/** The attempt whose work is running. Work that outlives it, after a time-out, is `over` and not heard. */
export interface Attempt {
  scope: Scope;
  key: string;
  name: string;
  over: boolean;
  /** How many artifacts of each kind it has sent. */
  outputs: Map<string, number>;
}

/** A timer that is set for longer goes off at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const currentStep = new AsyncLocalStorage<Attempt>();

/** Runs a step's work once, and logs how that went: a result or a wait. */
export async function attempt(scope: Scope, spec: StepSpec, record: StepRecord): Promise<void> {
  const { log, daily } = scope;
  const { key: step, kind, name } = spec;
  let began = Date.now();
  // A child accounts for its own time, and waiting for it is free.
  const spentMs = () => (kind === "delegate" ? 0 : Date.now() - began);
  try {
    if (record.startedAt === undefined) {
      if (daily.isStale) await daily.report();
      if (scope.closed) return;
      requireDailyBudget(scope, step);
      requireBudget(scope, step);
      daily.spend({ steps: 1 });
    }
    began = Date.now();
    // What a failed attempt sent must go, also from those who have already seen it.
    for (const artifactId of log.record.draftsOf(step)) {
      log.append({ type: "artifact", artifact: withdrawal(artifactId), lastChunk: true });
    }
    log.append({ type: "step", step, kind, name });
    log.commit();
    const value = asStored(await execute(scope, spec, record));
    await scope.together();
    if (!scope.closed) log.append({ type: "result", step, value, timeMs: spentMs() });
  } catch (error) {
    if (!scope.closed) log.append({ ...checked(setback(error, spec, record)), step, timeMs: spentMs() });
  }
  daily.spend({ timeMs: spentMs() });
}

function setback(error: unknown, { retries = 2, backoffMs = 500 }: StepOptions, { failures }: StepRecord) {
  if (error instanceof Waiting)
    return { type: "wait", until: error.until, question: error.question } as const;
  const failure = toFailure(error);
  if (!failure.retryable || failures >= retries) return { type: "result", error: failure } as const;
  const until = Date.now() + (failure.retryAfterMs ?? backoff(backoffMs, failures + 1, HOUR));
  return { type: "wait", until, error: failure } as const;
}

/** A wait until NaN would be neither due nor not due, for ever. */
function checked(entry: ReturnType<typeof setback>): ReturnType<typeof setback> {
  if (!Number.isNaN(entry.until)) return entry;
  const message = "A step was told to wait for a time that is not a number.";
  return { type: "result", error: { code: "invalid_argument", message, next: "Correct run." } };
}

/** A first run must get what a replay would. */
function asStored(value: unknown): unknown {
  const json = JSON.stringify(value);
  return json && JSON.parse(json);
}

async function execute(scope: Scope, spec: StepSpec, record: StepRecord): Promise<unknown> {
  const { key, name, timeoutMs = 5 * MINUTE } = spec;
  const running: Attempt = { scope, key, name, over: false, outputs: new Map() };
  const controller = new AbortController();
  const cutOff = Promise.withResolvers<never>();
  const abort = (reason: unknown) => {
    running.over = true;
    cutOff.reject(reason);
    controller.abort(reason);
  };
  const timer = setTimeout(() => abort(timedOut(name, timeoutMs)), Math.min(timeoutMs, LONGEST_TIMER_MS));
  scope.inFlight.add(abort);
  try {
    const step = stepFor(running, record, controller.signal);
    return await Promise.race([cutOff.promise, currentStep.run(running, async () => spec.work(step))]);
  } finally {
    running.over = true;
    clearTimeout(timer);
    scope.inFlight.delete(abort);
  }
}

function timedOut(name: string, timeoutMs: number): FlotillaError {
  const message = `The step "${name}" took longer than ${timeoutMs} ms.`;
  return new FlotillaError("step_timeout", message, "Raise its timeoutMs, or split it.", { retryable: true });
}

function stepFor(running: Attempt, record: StepRecord, signal: AbortSignal): Step {
  const { scope, key: step } = running;
  const { log, agent, logs } = scope;
  const { created } = log.record;
  const append = (entry: EntryBody) => {
    if (running.over) throw new Ended();
    log.append(entry);
  };
  return {
    // The task's random span id keeps the key from being guessed, or reused after an erasure.
    idempotencyKey: digest(`${created.id} ${created.spanId} ${step}`),
    attempt: record.failures + 1,
    interrupted: record.interruptions > 0,
    startedAt: record.startedAt ?? 0,
    signal,
    get context() {
      return {
        caller: created.caller,
        traceparent: formatTraceparent(created.traceId, spanIdOf(created, step)),
        chain: [...created.chain, agent.name],
        deadline: created.deadline,
        parent: { agent: agent.name, taskId: created.id, step },
      };
    },
    get saved() {
      return record.saved;
    },
    get woken() {
      return record.wokenWith;
    },
    save(value) {
      append({ type: "saved", step, value: asStored(value) });
      log.commit();
    },
    wait(durationMs) {
      throw new Waiting(durationMs === undefined ? undefined : Date.now() + durationMs);
    },
    ask(name, question, timeoutMs) {
      if (running.over) throw new Ended();
      const answer = answerTo(log, step, { ...question, id: digest(`${step} ${name}`, 16) }, { timeoutMs });
      return answer && { content: new Content(answer.message.parts), approved: answer.approved === true };
    },
    annotate(attributes) {
      if (!running.over) append({ type: "attributes", step, attributes });
    },
    spend(tokens) {
      if (!(tokens > 0)) return;
      // Tokens were paid for even if the attempt has timed out.
      scope.daily.spend({ tokens });
      if (!scope.closed) log.append({ type: "spent", step, tokens });
    },
    setAside(wanted) {
      if (record.setAside) return record.setAside;
      const left = available(scope);
      const setAside = mapUsage((measure) => Math.min(wanted[measure], Math.floor(left[measure] / 2)));
      append({ type: "spent", step, tokens: 0, setAside });
      return setAside;
    },
    onEnd({ kind }, data) {
      append({ type: "finalizer", id: digest(JSON.stringify([kind, data]), 16), kind, data });
      log.commit();
    },
    memory: {
      get: (key) => logs.store.recall(created.contextId, key),
      set(key, value) {
        if (running.over) throw new Ended();
        logs.store.remember(created.contextId, key, value);
      },
    },
  };
}
