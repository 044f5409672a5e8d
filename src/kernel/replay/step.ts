// The `step` that a step's work is given.

import { digest } from "../../base/core/hash.ts";
import { toJson } from "../../base/core/json.ts";
import { Content } from "../../base/protocol/content.ts";
import type { Attributes, EntryBody } from "../../base/protocol/entries.ts";
import type { Question } from "../../base/protocol/metadata.ts";
import { formatTraceparent, spanIdOf } from "../../base/protocol/traceparent.ts";
import { mapUsage } from "../../base/protocol/usage.ts";
import { available } from "../budget/budget.ts";
import { Reservation } from "../budget/token-meter.ts";
import { answerTo } from "../questions/questions.ts";
import { Ended, Waiting } from "../run/control.ts";
import { dependentsOf } from "../run/dependents.ts";
import type { KernelStep } from "../run/internal.ts";
import type { Scope } from "../run/scope.ts";
import type { TokenMeter } from "../run/types.ts";
import { idempotencyKeyOf } from "../tasks/ids.ts";
import type { StepRecord } from "../tasks/journal.ts";
import { fromStored, toStored } from "./stored-values.ts";

/** The attempt whose work is running. Work that outlives it, after a time-out, is `over` and not heard. */
export class Attempt {
  readonly scope: Scope;
  readonly key: string;
  readonly name: string;
  over = false;
  /** How many artifacts of each kind it has sent. */
  readonly outputs = new Map<string, number>();
  /** Settled when it ends, however it ends. */
  readonly meters: TokenMeter[] = [];
  /** The attempt before it was cut off before any of its tokens were counted. */
  followsUncounted: boolean;
  readonly #controller = new AbortController();
  readonly #outcome = Promise.withResolvers<unknown>();

  constructor(scope: Scope, key: string, name: string, followsUncounted: boolean) {
    this.scope = scope;
    this.key = key;
    this.name = name;
    this.followsUncounted = followsUncounted;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Settles as `work` does, or rejects as soon as the attempt is aborted. */
  unlessAborted(work: Promise<unknown>): Promise<unknown> {
    work.then(this.#outcome.resolve, this.#outcome.reject);
    return this.#outcome.promise;
  }

  abort(reason: unknown): void {
    this.end();
    this.#outcome.reject(reason);
    this.#controller.abort(reason);
  }

  end(): void {
    this.over = true;
    for (const meter of this.meters) meter.settle();
  }

  requireLive(): void {
    if (this.over) throw new Ended();
  }

  append(entry: EntryBody): void {
    this.requireLive();
    this.scope.log.append(entry);
  }

  spend(tokens: number, reserved?: boolean): void {
    const { scope, key: step } = this;
    if (!(tokens > 0 && tokens < Infinity)) return;
    // Tokens were paid for even if the attempt has timed out.
    scope.daily.spend({ tokens });
    if (!scope.closed) scope.log.append({ type: "spent", step, tokens, reserved });
  }
}

/** Reserved for an answer whose length is not known. */
const EXPECTED_OUTPUT_TOKENS = 4096;

/** A trace is not worth failing a step for, so what JSON cannot hold is shown as text. */
function traceable(attributes: Attributes): Attributes {
  const entries = Object.entries(attributes).map(([name, value]) => {
    try {
      return [name, toJson(value, name)];
    } catch {
      return [name, typeof value === "object" ? Object.prototype.toString.call(value) : String(value)];
    }
  });
  return Object.fromEntries(entries);
}

export function stepFor(running: Attempt, record: StepRecord): KernelStep {
  const { scope, key: step } = running;
  const { log, agent, logs } = scope;
  const { created } = log.record;
  return {
    idempotencyKey: idempotencyKeyOf(created, step, record.salt),
    attempt: record.failures + 1,
    interrupted: record.interruptions > 0,
    startedAt: record.startedAt ?? 0,
    signal: running.signal,
    get context() {
      return {
        caller: created.caller,
        traceparent: formatTraceparent(created.traceId, spanIdOf(created, step)),
        chain: [...created.chain, agent.name],
        deadline: created.deadline,
        parent: { agent: agent.name, taskId: created.id, step },
      };
    },
    get dependents() {
      return dependentsOf(scope);
    },
    get saved() {
      return fromStored(record.saved);
    },
    get earlier() {
      return fromStored(record.earlier);
    },
    get woken() {
      return record.wokenWith;
    },
    save(value) {
      running.append({ type: "saved", step, ...toStored(value, "What the step saves") });
      log.commit();
    },
    wait(durationMs) {
      throw new Waiting(durationMs === undefined ? undefined : Date.now() + durationMs);
    },
    ask(name, given, timeoutMs) {
      running.requireLive();
      // An answer counts only under the rule that it was given under, so a deploy that changes the rule asks again.
      const rule = given.by === undefined ? "" : ` ${given.by} ${given.selfApproval}`;
      const id = digest(`${step} ${name}${rule}`, 16);
      const answer = answerTo(
        log,
        step,
        { ...(toJson(given, "The question") as Question), id },
        { timeoutMs },
      );
      if (!answer) return undefined;
      const { message, approved = false, by = created.caller.id, reason } = answer;
      return { content: new Content(message.parts), approved, by, reason };
    },
    annotate(attributes) {
      if (!running.over) running.append({ type: "attributes", step, attributes: traceable(attributes) });
    },
    spend(tokens) {
      running.spend(tokens);
    },
    async reserve(input, output = EXPECTED_OUTPUT_TOKENS) {
      running.requireLive();
      if (running.followsUncounted) running.spend(input, true);
      running.followsUncounted = false;
      const meter = await Reservation.open(scope, step, input, output);
      running.meters.push(meter);
      if (running.over) meter.settle(0);
      running.requireLive();
      return meter;
    },
    setAside(wanted, messageId) {
      if (record.setAside) return record.setAside.budget;
      const left = available(scope);
      const budget = mapUsage((measure) => Math.min(wanted[measure], Math.floor(left[measure] / 2)));
      running.append({ type: "set-aside", step, budget, messageId });
      return budget;
    },
    onEnd({ kind }, data) {
      running.append({ type: "finalizer", id: digest(JSON.stringify([kind, data]), 16), kind, data });
      log.commit();
    },
    memory: {
      has(key) {
        return logs.store.memory.has(created.contextId, key);
      },
      get<T>(key: string) {
        return logs.store.memory.get(created.contextId, key) as T | undefined;
      },
      set(key, value, { derived = false } = {}) {
        running.requireLive();
        const json = toJson(value, `The memory "${key}"`);
        logs.store.memory.set(created.contextId, key, json, derived ? undefined : created.id);
      },
    },
  };
}
