import { POLL_MS } from "../../base/core/byte-limit.ts";
import { forCaller } from "../../base/core/disclosure.ts";
import { logEvent } from "../../base/core/log.ts";
import { SECOND } from "../../base/core/time.ts";
import { isTerminal } from "../../base/protocol/types.ts";
import { expired, expiryOf } from "../delegation/guards.ts";
import type { Host } from "../run/scope.ts";
import { Ticks } from "../run/ticks.ts";
import { earlierTasks } from "../tasks/export.ts";
import type { TaskLog } from "../tasks/log.ts";
import { type Ending, failed, failureMessage } from "../tasks/status.ts";
import { RUNNING, stateCode } from "../tasks/store.ts";
import { ConversationQueues } from "./conversation-queues.ts";
import { CRASH_LOOP, isCrashLooping, isSuspect, resumeOneByOne } from "./crash-isolation.ts";
import { logEnd, runFinalizers } from "./finalize.ts";
import { DeployWatch, HELD, hold, nextDeployCheck, release } from "./held.ts";
import { checkReplay, checksReplays } from "./replay-check.ts";
import { Run, type RunOwner } from "./run.ts";
import { type Footprint, footprintOf, RunLease } from "./run-lease.ts";
import { logTask } from "./task-lines.ts";

/** While anything runs an alarm is this near, and it is what wakes the object after a crash. */
const WATCHDOG_MS = 10 * SECOND;
/** Parked tasks woken by one alarm. */
const WAKE_BATCH = 200;
/** One sweep reads no more of logs than this, or a crash for want of memory would repeat at every start. */
const SWEEP_LENGTH = 16_000_000;

/** When the object's alarm must next go off for this task. */
export function alarmFor({ wake, blocked, record }: TaskLog): number {
  if (wake !== RUNNING)
    return Math.min(wake ?? Infinity, blocked === null ? Infinity : nextDeployCheck(Date.now()));
  return Math.min(Date.now() + WATCHDOG_MS, isTerminal(record.state) ? Infinity : record.created.deadline);
}

/** Decides which of a shard's tasks are in memory: starts, parks, wakes, recovers and ends them. */
export class Scheduler {
  readonly #host: Host;
  readonly #sync: () => Promise<void>;
  readonly #runs = new Map<string, { run: Run; lease: RunLease }>();
  readonly #deploys: DeployWatch;
  readonly #ticks = new Ticks();
  readonly #queues = new ConversationQueues();
  /** Tasks that would be running if the isolate had memory for them. Their logs are not in memory meanwhile. */
  readonly #awaitingMemory = new Map<string, Footprint>();
  #memoryPoll?: ReturnType<typeof setTimeout>;

  /** `sync` resolves once all that has been written is on disk. */
  constructor(host: Host, sync: () => Promise<void>) {
    this.#host = host;
    this.#sync = sync;
    this.#deploys = new DeployWatch(host, (log) => this.poke(log));
    // The conversations' queues are restored first, so that a new message cannot overtake a stored task.
    for (const { context, id } of host.logs.store.unparked()) this.#queues.add(context, id);
  }

  /** Call before a task joins a conversation, so that the tasks are stored in their order of arrival. */
  storeConversation(contextId: string): void {
    for (const id of this.#queues.tasksOf(contextId)) this.#host.logs.pinned(id)?.commitUnlessChunks();
  }

  /** A new task. One that needs no waiting ends before its first commit, and is written once. */
  begin(log: TaskLog): void {
    if (this.#startOrQueue(log)) this.#launch(log);
  }

  /** An answer or a wake has been added to the log. */
  poke(log: TaskLog): void {
    if (this.#isLoaded(log) || this.#awaitingMemory.has(log.id)) {
      log.commit();
      this.#runs.get(log.id)?.run.poke();
    } else {
      this.#load(log);
      void this.#resume(log);
    }
  }

  /** The first ending wins, since nothing can come between this check and the commit. */
  finish(log: TaskLog, { failure, ...ending }: Ending): void {
    const { agent, env } = this.#host;
    const { traceId, id: taskId, caller } = log.record.created;
    if (isTerminal(log.record.state)) return;
    this.#close(log);
    const disclosed = failure && forCaller(failure, env, { stranger: caller.stranger, traceId });
    const told = disclosed && failureMessage(log, disclosed);
    if (failure && caller.stranger) ending.cause = forCaller(failure, env, {}).message;
    log.blocked = null;
    if (ending.state === "TASK_STATE_FAILED") {
      const { code, message } = failure ?? {};
      logEvent("error", "task_failed", {
        traceId,
        taskId,
        agent: agent.name,
        code,
        message,
        stack: ending.stack,
      });
    }
    const hasFinalizers = logEnd(this.#host, log, { message: told, ...ending });
    logTask(this.#host, log, "task_ended");
    if (hasFinalizers) void this.#finalize(log);
    else this.#release(log, null);
    this.#startNext(log);
  }

  #park(log: TaskLog, until: number): void {
    this.#close(log);
    log.blocked = log.record.held ? HELD : (log.record.journal.blockedUnder ?? null);
    logTask(this.#host, log, "task_waiting", until);
    this.#release(log, Math.ceil(Math.min(until, expiryOf(this.#host.agent, log.record))));
    this.#startNext(log);
  }

  /** Takes up all that is due, was cut off, or may have been unblocked by a deploy. Gives when to sweep again. */
  sweep(): number {
    const { logs } = this.#host;
    const now = Date.now();
    logs.commitAll();
    const due = [...logs.store.due(RUNNING, RUNNING), ...logs.store.due(1, now, WAKE_BATCH)];
    const suspects: TaskLog[] = [];
    let next = Infinity;
    let loaded = 0;
    for (const row of due) {
      const isInMemory = logs.pinned(row.id) !== undefined;
      if (this.#awaitingMemory.has(row.id)) next = Math.min(next, now + WATCHDOG_MS);
      else if (!isInMemory && loaded > SWEEP_LENGTH) next = Math.min(next, now + SECOND);
      else {
        if (!isInMemory) loaded += row.size;
        const log = logs.open(row.id);
        this.#takeUp(log, suspects);
        next = Math.min(next, alarmFor(log));
      }
    }
    void resumeOneByOne(suspects, {
      isLoaded: (log) => this.#isLoaded(log) && !isTerminal(log.record.state),
      resume: (log) => this.#resume(log),
    });
    const [soonest] = logs.store.due(1, Number.MAX_SAFE_INTEGER, 1);
    return Math.min(next, soonest?.wake ?? Infinity, this.#deploys.sweep());
  }

  #takeUp(log: TaskLog, suspects: TaskLog[]): void {
    const { record } = log;
    if (isTerminal(record.state)) {
      if (!this.#isLoaded(log)) void this.#finalize(log);
    } else if (Date.now() >= expiryOf(this.#host.agent, record))
      this.finish(log, failed(expired(record.created)));
    else if (this.#isLoaded(log)) this.#runs.get(log.id)?.run.poke();
    else if (record.state === "TASK_STATE_SUBMITTED") {
      if (this.#startOrQueue(log)) void this.#resume(log);
    } else if (log.wake !== RUNNING) this.poke(log);
    else this.#recover(log, suspects);
  }

  /** A task that was running when the object stopped. */
  #recover(log: TaskLog, suspects: TaskLog[]): void {
    const { journal } = log.record;
    this.#load(log);
    if (isCrashLooping(journal)) this.finish(log, failed(CRASH_LOOP));
    else if (isSuspect(journal)) suspects.push(log);
    else {
      log.append({ type: "resumed" });
      void this.#resume(log);
    }
  }

  #isLoaded(log: TaskLog): boolean {
    return this.#host.logs.pinned(log.id) === log;
  }

  #load(log: TaskLog): void {
    this.#queues.add(log.record.created.contextId, log.id);
    this.#host.logs.pin(log);
    log.wake = RUNNING;
    log.blocked = null;
  }

  /** Gives whether the task is first in its conversation, and so is to be run. If not, it waits on disk. */
  #startOrQueue(log: TaskLog): boolean {
    const { contextId, deadline } = log.record.created;
    if (!this.#queues.add(contextId, log.id)) {
      this.#release(log, deadline);
      return false;
    }
    this.#load(log);
    log.append({ type: "status", state: "TASK_STATE_WORKING" });
    logTask(this.#host, log, "task_started");
    return true;
  }

  /** Takes a task out of its conversation's queue, and starts the one that waited for it. */
  #startNext({ id, record }: TaskLog): void {
    const { logs } = this.#host;
    const next = this.#queues.remove(record.created.contextId, id);
    if (!next || logs.pinned(next) || logs.store.find(next)?.state !== stateCode("TASK_STATE_SUBMITTED"))
      return;
    const log = logs.open(next);
    if (this.#startOrQueue(log)) void this.#resume(log);
  }

  /** The start is on disk before `run` is called, so that a crash in it is counted. */
  async #resume(log: TaskLog): Promise<void> {
    log.commit();
    await this.#sync();
    if (!isTerminal(log.record.state)) this.#launch(log);
  }

  #launch(log: TaskLog, lease = new RunLease()): void {
    const footprint = footprintOf(this.#host.logs.store, log);
    if (lease.tryCover(footprint)) {
      const run = new Run(this.#host, log, this.#ownerFor(log, lease));
      this.#runs.set(log.id, { run, lease });
      void run.start();
    } else {
      this.#release(log, RUNNING);
      this.#awaitingMemory.set(log.id, footprint);
      this.#memoryPoll ??= setTimeout(() => this.#launchAwaiting(), POLL_MS);
    }
  }

  /** Made for every run, so of methods: Wrangler's bundle names each arrow function again whenever it is created. */
  #ownerFor(log: TaskLog, lease: RunLease): RunOwner {
    const [scheduler, host] = [this, this.#host];
    const owner: RunOwner = {
      ticks: this.#ticks,
      finish(ending) {
        scheduler.finish(log, ending);
      },
      park(until) {
        scheduler.#park(log, until);
      },
      hold({ position: _, ...held }) {
        scheduler.#close(log);
        hold(host, log, held);
        scheduler.#park(log, Infinity);
      },
      onCaughtUp() {
        release(host, log);
      },
      replaceApproval(step, { key }) {
        log.append({ type: "replaced", step, by: key });
      },
      earlierTasks(last, only) {
        return earlierTasks(host.logs, log.record.created, log.n, last, only);
      },
      hasRoom() {
        return lease.tryGrow(log);
      },
      isAlone() {
        return scheduler.#runs.size === 1;
      },
    };
    if (checksReplays(host.env)) owner.beforeEnd = () => checkReplay(host, log.record, owner.earlierTasks);
    return owner;
  }

  #launchAwaiting(): void {
    this.#memoryPoll = undefined;
    for (const [id, footprint] of [...this.#awaitingMemory]) {
      const lease = new RunLease();
      if (!lease.tryCover(footprint)) continue;
      this.#awaitingMemory.delete(id);
      const log = this.#host.logs.open(id);
      this.#load(log);
      this.#launch(log, lease);
    }
    if (this.#awaitingMemory.size > 0) this.#memoryPoll ??= setTimeout(() => this.#launchAwaiting(), POLL_MS);
  }

  #close({ id }: TaskLog): void {
    const { run, lease } = this.#runs.get(id) ?? {};
    run?.close();
    lease?.release();
    this.#runs.delete(id);
    this.#awaitingMemory.delete(id);
  }

  async #finalize(log: TaskLog): Promise<void> {
    this.#host.logs.pin(log);
    log.wake = RUNNING;
    log.commit();
    this.#release(log, await runFinalizers(this.#host, log));
  }

  #release(log: TaskLog, wake: number | null): void {
    log.wake = wake;
    this.#host.logs.release(log);
  }
}
