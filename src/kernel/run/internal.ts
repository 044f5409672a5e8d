// What the library's own modules may use of a task and a step, beyond what users are shown.
import type { Env } from "../../base/core/env.ts";
import type { Caller } from "../../base/protocol/caller.ts";
import type { Content } from "../../base/protocol/content.ts";
import type { Question, Usage } from "../../base/protocol/metadata.ts";
import type { CallContext } from "../../base/protocol/operations.ts";
import type { Step, StepOptions, TaskContext } from "./types.ts";

export interface KernelTask extends Omit<TaskContext, "step"> {
  /** The id of the task at the top of this one's tree. */
  readonly rootId: string;
  step<T>(name: string, work: (step: KernelStep) => T | Promise<T>, options?: KernelStepOptions): Promise<T>;
  /** What `create` gave when it was first called in this run. A replay starts afresh. */
  local<T>(create: () => T): T;
}

/** Every `task` is one, and users' types only show less of it. */
export function kernelOf(task: TaskContext): KernelTask {
  return task as unknown as KernelTask;
}

export interface KernelStepOptions extends StepOptions {
  /** The step waits for a child, which has a share of the budget and counts its own time. */
  followsChild?: boolean;
  /** No budget holds it up. For bookkeeping that finishes work already paid for. */
  exempt?: boolean;
}

export interface KernelStep extends Step {
  /** When the first attempt began. */
  readonly startedAt: number;
  /** For calls that the step makes: caller, trace, chain, deadline, and the address that wakes the step. */
  readonly context: Required<Pick<CallContext, "caller" | "traceparent" | "chain" | "deadline" | "parent">>;
  /** The ids of all that cannot end before this step does. */
  readonly dependents: string[];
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

export interface Answered {
  content: Content;
  approved: boolean;
}

/** Made by `defineFinalizer`. */
export interface Finalizer<Data> {
  kind: string;
  /** Runs at least once, and again with backoff for up to a day while it throws. */
  run(data: Data, task: { id: string; agent: string; caller: Caller; env: Env }): Promise<void>;
}
