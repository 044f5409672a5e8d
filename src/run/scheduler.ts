import { logEvent } from "../core/log.ts";
import { SECOND } from "../core/time.ts";
import { flotillaOf } from "../protocol/metadata.ts";
import { isTerminal } from "../protocol/types.ts";
import type { TaskLog } from "../tasks/log.ts";
import { type Ending, failed } from "../tasks/status.ts";
import { RUNNING } from "../tasks/store.ts";
import { planFinalizers, runFinalizers } from "./finalize.ts";
import { deadlineExceeded } from "./guards.ts";
import { CRASH_LOOP, isGuilty, isSuspect, trySuspects } from "./quarantine.ts";
import { type Exits, Run } from "./run.ts";
import type { Host } from "./scope.ts";

/** While anything runs an alarm is this near, and it is what wakes the object after a crash. */
const WATCHDOG_MS = 10 * SECOND;
/** Parked tasks woken by one alarm. */
const WAKE_BATCH = 200;
/** One sweep reads no more of logs than this, or a crash for want of memory would repeat at every start. */
const SWEEP_LENGTH = 16_000_000;

/** When the object's alarm must next go off for this task. */
export function alarmFor({ wake, record }: TaskLog): number {
  if (wake !== RUNNING) return wake ?? Infinity;
  return Math.min(Date.now() + WATCHDOG_MS, isTerminal(record.state) ? Infinity : record.created.deadline);
}

/** Decides which of a shard's tasks are in memory: starts, parks, wakes, recovers and ends them. */
export class Scheduler implements Exits {
  readonly #host: Host;
  readonly #sync: () => Promise<void>;
  readonly #runs = new Map<string, Run>();
  /** Each conversation's tasks in memory, in order of arrival. A new one starts when it is the first. */
  readonly #lanes = new Map<string, Set<TaskLog>>();

  /** `sync` resolves once all that has been written is on disk. */
  constructor(host: Host, sync: () => Promise<void>) {
    this.#host = host;
    this.#sync = sync;
  }

  /** A new task. One that needs no waiting ends before its first commit, and is written once. */
  begin(log: TaskLog): void {
    if (!this.#enter(log)) return;
    log.append({ type: "status", state: "TASK_STATE_WORKING" });
    this.#launch(log);
  }

  /** An answer or a wake has been added to the log. */
  poke(log: TaskLog): void {
    if (this.#isHeld(log)) {
      log.commit();
      this.#runs.get(log.id)?.poke();
    } else {
      this.#enter(log);
      void this.#resume(log);
    }
  }

  /** The first ending wins, since nothing can come between this check and the commit. */
  finish(log: TaskLog, ending: Ending): void {
    const { record } = log;
    if (isTerminal(record.state)) return;
    this.#close(log);
    log.append({ type: "status", ...ending });
    if (ending.state === "TASK_STATE_FAILED") {
      const { traceId, id: taskId } = record.created;
      const { code, message } = flotillaOf(ending.message).failure ?? {};
      logEvent("error", "task_failed", { traceId, taskId, agent: this.#host.agent.name, code, message });
    }
    if (planFinalizers(this.#host, log)) void this.#finalize(log);
    else this.#release(log, null);
    this.#leaveLane(log);
  }

  park(log: TaskLog, until: number): void {
    this.#close(log);
    this.#release(log, Math.ceil(Math.min(until, log.record.created.deadline)));
    this.#leaveLane(log);
  }

  /** Takes up all that is due or was cut off. Gives the time to sweep again. */
  sweep(): number {
    const { logs } = this.#host;
    const now = Date.now();
    const suspects: TaskLog[] = [];
    let next = Infinity;
    logs.commitAll();
    let loaded = 0;
    for (const { id, size } of [...logs.store.due(RUNNING, RUNNING), ...logs.store.due(1, now, WAKE_BATCH)]) {
      if (!logs.held(id)) {
        if (loaded > SWEEP_LENGTH) {
          next = Math.min(next, now + SECOND);
          continue;
        }
        loaded += size;
      }
      const log = logs.open(id);
      const { state, created, journal } = log.record;
      if (!isTerminal(state) && now >= created.deadline)
        this.finish(log, failed(log, deadlineExceeded(created)));
      else if (this.#isHeld(log)) this.#runs.get(id)?.poke();
      else if (isTerminal(state)) void this.#finalize(log);
      else if (log.wake !== RUNNING) this.poke(log);
      else if (state === "TASK_STATE_SUBMITTED") {
        if (this.#enter(log)) this.#startQueued(log);
      } else if (isGuilty(journal)) this.finish(log, failed(log, CRASH_LOOP));
      else {
        this.#enter(log);
        if (isSuspect(journal)) suspects.push(log);
        else {
          log.append({ type: "resumed" });
          void this.#resume(log);
        }
      }
      next = Math.min(next, alarmFor(log));
    }
    void trySuspects(suspects, {
      isHeld: (log) => this.#isHeld(log) && !isTerminal(log.record.state),
      resume: (log) => this.#resume(log),
    });
    return Math.min(next, logs.store.due(1, Number.MAX_SAFE_INTEGER, 1)[0]?.wake ?? Infinity);
  }

  #isHeld(log: TaskLog): boolean {
    return this.#host.logs.held(log.id) === log;
  }

  /** Gives whether it is first in its lane. */
  #enter(log: TaskLog): boolean {
    const { contextId } = log.record.created;
    const lane = this.#lanes.get(contextId) ?? new Set();
    this.#lanes.set(contextId, lane.add(log));
    this.#host.logs.hold(log);
    log.wake = RUNNING;
    return lane.size === 1;
  }

  #leaveLane(log: TaskLog): void {
    const { contextId } = log.record.created;
    const lane = this.#lanes.get(contextId);
    if (!lane?.delete(log)) return;
    const [first] = lane;
    if (!first) this.#lanes.delete(contextId);
    else if (first.record.state === "TASK_STATE_SUBMITTED") this.#startQueued(first);
  }

  #startQueued(log: TaskLog): void {
    log.append({ type: "status", state: "TASK_STATE_WORKING" });
    void this.#resume(log);
  }

  /** The start is on disk before `run` is called, so that a crash in it is counted. */
  async #resume(log: TaskLog): Promise<void> {
    log.commit();
    await this.#sync();
    if (!isTerminal(log.record.state)) this.#launch(log);
  }

  #launch(log: TaskLog): void {
    const run = new Run(this.#host, log, this);
    this.#runs.set(log.id, run);
    run.start();
  }

  #close({ id }: TaskLog): void {
    this.#runs.get(id)?.close();
    this.#runs.delete(id);
  }

  async #finalize(log: TaskLog): Promise<void> {
    this.#host.logs.hold(log);
    log.wake = RUNNING;
    log.commit();
    this.#release(log, await runFinalizers(this.#host, log));
  }

  #release(log: TaskLog, wake: number | null): void {
    log.wake = wake;
    this.#host.logs.release(log);
  }
}
