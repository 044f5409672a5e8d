import { SECOND } from "../../base/core/time.ts";
import { isWorthRetrying } from "../budget/budget.ts";
import { showQuestion } from "../questions/questions.ts";
import type { Scope } from "../run/scope.ts";
import type { StepRecord } from "../tasks/journal.ts";
import { attempt, type StepSpec } from "./attempt.ts";
import type { ReplayOrder } from "./replay-order.ts";

/** A shorter wait is spent in memory: an alarm and a replay would cost more. */
const PARK_AFTER_MS = 2 * SECOND;
/** Children of one fan tend to end together, and each waking costs a replay. */
const LINGER_MS = 250;
const LONGEST_TIMER_MS = 60 * SECOND;

/** Takes a run's unfinished steps through their attempts and waits, and parks the task when all of them wait. */
export class Driver {
  readonly #scope: Scope;
  readonly #order: ReplayOrder;
  readonly #waiting = new Map<StepRecord, () => void>();
  /** Steps that were waiting when this run began, and that it has yet to take up. */
  readonly #unclaimed = new Set<string>();
  #busy = 0;
  #busyAt = 0;
  #checking = false;
  #committing = false;
  #closed = false;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(scope: Scope, order: ReplayOrder) {
    this.#scope = scope;
    this.#order = order;
    const { steps } = scope.log.record.journal;
    steps.forEach(({ wait, result }, key) => {
      if (wait && !result) this.#unclaimed.add(key);
    });
  }

  /** The task does not park between this and `rest`. */
  work(): void {
    this.#busy++;
  }

  rest(): void {
    this.#busy--;
    this.#busyAt = Date.now();
    void this.#order.advance();
  }

  /** Resolves once the step has its result, or the run is over. */
  async drive(spec: StepSpec): Promise<void> {
    const scope = this.#scope;
    const record = scope.log.record.journal.step(spec.key);
    this.#unclaimed.delete(spec.key);
    this.work();
    while (!record.result && !scope.closed) {
      if (this.#dueAt(record) <= Date.now()) await attempt(scope, spec, record);
      else {
        const resumed = new Promise<void>((resume) => this.#waiting.set(record, resume));
        this.rest();
        // While other steps keep finishing `onQuiet` never fires, so this wait's timer is set here.
        this.#checkSoon();
        await resumed;
      }
    }
    // A large result is on disk and not yet in `run`'s hands. The replay waits until there is memory for it.
    if (!scope.closed && this.#busy === 1 && !scope.hasRoom()) scope.park(Date.now());
    this.rest();
  }

  /** Resumes the steps that are due. If there are none, and nothing else can happen, the task parks. */
  check(): void {
    const scope = this.#scope;
    const { idle, replaying, isPaused } = this.#order;
    if (this.#closed || (replaying && !isPaused)) return;
    const now = Date.now();
    let next = this.#resumeDue(now);
    const isStill = idle && this.#busy === 0 && this.#waiting.size > 0;
    if (isStill) this.#dropUnclaimed();
    showQuestion(scope.log);
    this.#stopTimer();
    if (isStill && next - now > PARK_AFTER_MS) {
      const until = next;
      next = this.#waiting.size > 1 ? this.#busyAt + LINGER_MS : now;
      if (next <= now) {
        scope.park(until);
        return;
      }
    }
    if (idle && scope.log.isUrgent) this.#commitSoon();
    if (next < Infinity) this.#timer = setTimeout(() => this.check(), Math.min(next - now, LONGEST_TIMER_MS));
  }

  close(): void {
    this.#closed = true;
    this.#stopTimer();
  }

  /** Gives when the first of the others is due. */
  #resumeDue(now: number): number {
    let next = Infinity;
    for (const [record, resume] of this.#waiting) {
      const until = this.#dueAt(record);
      if (until > now) next = Math.min(next, until);
      else {
        this.#waiting.delete(record);
        this.work();
        resume();
      }
    }
    return next;
  }

  #dropUnclaimed(): void {
    for (const step of this.#unclaimed) this.#scope.log.append({ type: "dropped", step });
    this.#unclaimed.clear();
  }

  #checkSoon(): void {
    if (this.#checking) return;
    this.#checking = true;
    void this.#scope.ticks.next().then(() => {
      this.#checking = false;
      this.check();
    });
  }

  /** A tick later, since `run` is often about to start a step, and that commits too. */
  #commitSoon(): void {
    if (this.#committing) return;
    this.#committing = true;
    void this.#scope.ticks.next().then(() => {
      this.#committing = false;
      // If the order is not idle, `check` is called again once it is.
      if (!this.#closed && this.#order.idle) this.#scope.log.commitUnlessChunks();
    });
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
