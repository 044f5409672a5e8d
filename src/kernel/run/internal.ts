// What the library's own modules may use of a task and a step, beyond what users are shown.

import type { Env } from "../../base/core/env.ts";
import type { Caller } from "../../base/protocol/caller.ts";
import type { Content } from "../../base/protocol/content.ts";
import type { Wording } from "../../base/protocol/entries.ts";
import type { Question, Usage } from "../../base/protocol/metadata.ts";
import type { CallContext } from "../../base/protocol/operations.ts";
import type { Decision, Step, StepOptions, TaskContext } from "./types.ts";

export interface KernelTask extends Omit<TaskContext, "step"> {
  /** The id of the task at the top of this one's tree. */
  readonly rootId: string;
  step<T>(name: string, work: (step: KernelStep) => T | Promise<T>, options?: KernelStepOptions): Promise<T>;
  /** A task of format 1 has no groups: its log holds their steps in order, like any other. */
  readonly isFlat: boolean;
  /** What `create` gave when it was first called in this run. A replay starts afresh. */
  local<T>(create: () => T): T;
  /**
   * One step that holds others. Once it has a result, a replay skips all of it, so its code may change. Until
   * then its steps are matched by name in any order, and those that it no longer asks for are dropped.
   */
  group<T>(name: string, input: unknown, work: (group: GroupStep) => Promise<T>): Promise<T>;
  /** The steps of `work` are matched as a group's are, wherever and whenever it is called under this name. */
  unordered<T>(name: string, work: () => Promise<T>): Promise<T>;
  /** The steps of `work` keep their places in the log's order, and are told from others' by `name` and `input`. */
  namespace<T>(name: string, input: unknown, work: () => Promise<T>): Promise<T>;
  /**
   * `value`, as it was when the task first came here. One that `isRare` is logged only when true, so it
   * needs a name for each time that it is decided.
   */
  decide(name: string, value: boolean, options?: { isRare: boolean }): boolean;
}

/** Every `task` has one. Unlike users' steps, its steps may repeat a name: their order tells them apart. */
export function kernelOf(task: TaskContext): KernelTask {
  return (task as unknown as { kernel: KernelTask }).kernel;
}

export type GroupStep = Pick<Step, "saved" | "save">;

export interface KernelStepOptions extends StepOptions {
  /** Tells it from other steps with the same text. */
  id?: string;
  /** It is still the same step if only this text changes. */
  wording?: Wording;
  /** A second one with this name and input is refused. */
  isUnique?: boolean;
  /** Called, as a group is, only if the step is to run. It may take steps. */
  before?(): Promise<unknown>;
  /** The step waits for a child, which has a share of the budget and counts its own time. */
  followsChild?: boolean;
  /** No budget holds it up. For bookkeeping that finishes work already paid for. */
  exempt?: boolean;
  /** Its work touches only the object's own storage, so its start need not be on disk first. */
  isLocal?: boolean;
  /** What it does ends with the task, as holding a lock does, so a retry of the task runs it again. */
  transient?: true;
}

export interface KernelStep extends Step {
  /** When the first attempt began. */
  readonly startedAt: number;
  /** For calls that the step makes: caller, trace, chain, deadline, and the address that wakes the step. */
  readonly context: Required<Pick<CallContext, "caller" | "traceparent" | "chain" | "deadline" | "parent">>;
  /** The ids of the tasks and locks that wait for this step. */
  readonly dependents: string[];
  /** For a `transient` step in a retry: its result in the task before. */
  readonly earlier: unknown;
  /** The last value that `WakeTask` brought for this step. */
  readonly woken: unknown;
  /**
   * The answer to the question that this step calls `name`. Until there is one, it waits as `wait` does.
   * Past `timeoutMs` it gives `undefined`.
   */
  ask(name: string, question: Omit<Question, "id">, timeoutMs?: number): Answered | undefined;
  /** Gives up what is `wanted`, or half of what is left, for tasks that `messageId` starts in other agents. */
  setAside(wanted: Usage, messageId: string): Usage;
  /** Has `finalizer` run once the task has ended, however it ends and across restarts. */
  onEnd<Data>(finalizer: Finalizer<Data>, data: Data): void;
}

export interface Answered extends Decision {
  content: Content;
}

/** Made by `defineFinalizer`. */
export interface Finalizer<Data> {
  kind: string;
  /** Runs at least once, and again with backoff for up to a day while it throws. */
  run(data: Data, task: { id: string; agent: string; caller: Caller; env: Env }): Promise<void>;
}
