import type { Env } from "../../base/core/env.ts";
import type { Schema } from "../../base/core/schema.ts";
import type { Caller } from "../../base/protocol/caller.ts";
import type { Question, Usage } from "../../base/protocol/metadata.ts";
import type { ApprovalRef } from "../../base/protocol/operations.ts";
import type { Task } from "../../base/protocol/types.ts";
import type { DailyBudget } from "../ledger/daily-budget.ts";
import type { TaskLog } from "../tasks/log.ts";
import type { TaskLogs } from "../tasks/logs.ts";
import type { TaskRecord } from "../tasks/record.ts";
import type { Ending } from "../tasks/status.ts";
import type { Peer } from "./peer.ts";
import type { Ticks } from "./ticks.ts";
import type { TaskContext } from "./types.ts";

/** The part of an agent's definition that running it needs. */
export interface Runnable {
  name: string;
  run(task: TaskContext): unknown;
  input?: Schema;
  output?: Schema;
  delegates: Record<string, Peer>;
  budget: Usage;
  maxDepth: number;
  deadlineMs: number;
  strangers: { questionMs: number };
}

/** What all the runs in one object share. */
export interface Host {
  agent: Runnable;
  env: Env;
  /** The object's id. */
  shard: string;
  logs: TaskLogs;
  /** Today's budgets for this shard's caller, whose tenant may differ from task to task. */
  dailyFor(caller: Caller): DailyBudget;
  /** Names the budgets of this deployment. A task that lacked budget under another is tried again. */
  revision: string;
  /** What is written after this shares one write to disk with whatever else became ready meanwhile. */
  nextBatch(): Promise<void>;
  /** The approvals that the caller's tasks wait for, in any shard. */
  approvals: {
    find(caller: Caller, action: Question["action"]): Promise<ApprovalRef[]>;
    withdraw(caller: Caller, approval: ApprovalRef): Promise<boolean>;
  };
  /** Those of the caller's tasks that exist, from any shard. */
  readTasks(caller: Caller, ids: string[]): Promise<Task[]>;
}

/** One run of a task, from its start or replay until it ends or parks. Once `closed`, nothing may touch the log through it. */
export interface Scope extends Host {
  readonly log: TaskLog;
  readonly daily: DailyBudget;
  readonly closed: boolean;
  readonly signal: AbortSignal;
  readonly ticks: Ticks;
  /** Attempts in flight. */
  readonly inFlight: Set<{ abort(reason: unknown): void }>;
  /** What its calls in flight have reserved and not yet spent. */
  reservedTokens: number;
  /** The tasks of its conversation that came before it, all or the `last` so many, oldest first. */
  earlierTasks(last?: number, only?: "open"): TaskRecord[];
  /** Whether the isolate has memory for the task at the size to which it has grown. */
  hasRoom(): boolean;
  /** Whether no other task is running in the object. */
  isAlone(): boolean;
  end(ending: Ending): void;
  park(until: number): void;
}
