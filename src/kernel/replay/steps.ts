import { FlotillaError } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import { nextTick, SECOND } from "../../base/core/time.ts";
import { isWorthRetrying } from "../budget/budget.ts";
import { showQuestion } from "../questions/questions.ts";
import type { KernelStep, KernelStepOptions } from "../run/internal.ts";
import type { Scope } from "../run/scope.ts";
import type { StepRecord } from "../tasks/journal.ts";
import { failed } from "../tasks/status.ts";
import { attempt, currentStep, type StepSpec } from "./attempt.ts";
import { ReplayOrder } from "./replay-order.ts";
import { fromStored } from "./stored-values.ts";

/** A shorter wait is spent in memory: an alarm and a replay would cost more. */
const PARK_AFTER_MS = 2 * SECOND;
/** Children of one fan tend to end together, and each waking costs a replay. */
const LINGER_MS = 250;
const LONGEST_TIMER_MS = 60 * SECOND;

/** The steps of one run: names them, replays the recorded, drives the rest, and parks when all wait. */
export class Steps {
  /** Delegations that have been asked for and are not over. */
  delegating = 0;
  readonly #scope: Scope;
  #madeOrder?: ReplayOrder;
  readonly #occurrences = new Map<string, number>();
  readonly #waiting = new Map<StepRecord, () => void>();
  #executing = 0;
  #busyAt = 0;
  #checking = false;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Made when first needed, since many runs take no step. */
  get #order(): ReplayOrder {
    this.#madeOrder ??= new ReplayOrder(this.#scope.log.record.journal.script, {
      onMismatch: (step) => failMismatch(this.#scope, step),
      onQuiet: () => this.check(),
    });
    return this.#madeOrder;
  }

  async request<T>(
    name: string,
    work: (step: KernelStep) => T | Promise<T>,
    options: KernelStepOptions = {},
  ): Promise<T> {
    const { kind = "step" } = options;
    const outer = currentStep.getStore();
    if (outer?.scope === this.#scope) {
      throw new FlotillaError(
        "nested_step",
        `The ${kind} "${name}" was started inside the step "${outer.name}".`,
        "Steps do not nest: start it from run itself.",
      );
    }
    if (this.#scope.closed) return new Promise(() => {});
    const identity = digest(JSON.stringify([kind, name, options.input]), 16);
    const occurrence = (this.#occurrences.get(identity) ?? 0) + 1;
    this.#occurrences.set(identity, occurrence);
    const key = `${identity}.${occurrence}`;
    const record = this.#scope.log.record.journal.step(key);

    const turn = this.#order.request(key);
    if (!record.result) void this.#drive({ ...options, key, kind, name, work }, record);
    await turn;
    if (record.result?.error) throw FlotillaError.from(record.result.error);
    return fromStored(record.result) as T;
  }

  /** For when `run` is over: ends the task if its log has a step that was never asked for. */
  checkFit(): void {
    const missing = this.#scope.log.record.journal.script.length > 0 && this.#order.missing();
    if (missing) failMismatch(this.#scope, missing);
  }

  /** Resumes the steps that are due. If there are none, and nothing else can happen, the task parks. */
  check(): void {
    const scope = this.#scope;
    const { idle, replaying } = this.#order;
    if (scope.closed || replaying) return;
    const now = Date.now();
    let next = Infinity;
    for (const [record, resume] of this.#waiting) {
      const until = this.#dueAt(record);
      if (until > now) next = Math.min(next, until);
      else {
        this.#waiting.delete(record);
        this.#executing++;
        resume();
      }
    }
    showQuestion(scope.log);
    this.#stopTimer();
    if (idle && this.#executing === 0 && this.#waiting.size > 0 && next - now > PARK_AFTER_MS) {
      const until = next;
      next = this.#waiting.size > 1 ? this.#busyAt + LINGER_MS : now;
      if (next <= now) {
        scope.park(until);
        return;
      }
    }
    if (idle) scope.log.commitUnlessChunks();
    if (next < Infinity) this.#timer = setTimeout(() => this.check(), Math.min(next - now, LONGEST_TIMER_MS));
  }

  close(): void {
    this.#madeOrder?.close();
    this.#stopTimer();
  }

  async #drive(spec: StepSpec, record: StepRecord): Promise<void> {
    const delegation = spec.followsChild ? 1 : 0;
    this.delegating += delegation;
    this.#executing++;
    await this.#order.caughtUp;
    while (!record.result && !this.#scope.closed) {
      if (this.#dueAt(record) <= Date.now()) await attempt(this.#scope, spec, record);
      else {
        const resumed = new Promise<void>((resume) => this.#waiting.set(record, resume));
        this.#rest();
        // Beside a run of quick steps the order of results is never idle, and this wait must still be timed.
        this.#checkSoon();
        await resumed;
      }
    }
    this.delegating -= delegation;
    // A large result is on disk and not yet in `run`'s hands. The replay waits until there is memory for it.
    if (!this.#scope.closed && this.#executing === 1 && !this.#scope.hasRoom()) this.#scope.park(Date.now());
    this.#rest();
  }

  #checkSoon(): void {
    if (this.#checking) return;
    this.#checking = true;
    void nextTick().then(() => {
      this.#checking = false;
      this.check();
    });
  }

  #rest(): void {
    this.#executing--;
    this.#busyAt = Date.now();
    void this.#order.advance();
  }

  #dueAt({ wait, woken }: StepRecord): number {
    const answered = this.#scope.log.record.journal.questions.get(wait?.question ?? "")?.answer;
    const hasBudget = wait?.shortfall && isWorthRetrying(this.#scope, wait.shortfall);
    return !wait || woken || answered || hasBudget ? 0 : (wait.until ?? Infinity);
  }

  #stopTimer(): void {
    if (this.#timer) clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}

function failMismatch(scope: Scope, step: string): void {
  const { label } = scope.log.record.journal.step(step);
  scope.end(
    failed({
      code: "log_mismatch",
      message: `The task's log has the ${label}, which run no longer asks for at that point or with that input.`,
      next: "Either a deploy changed run, or run reads time or chance outside a step. Send the request again.",
    }),
  );
}
