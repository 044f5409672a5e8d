// The entries of a task's log. This is a stored format: a change needs a migration in `tasks/schema.ts`.
import type { Failure } from "../core/errors.ts";
import type { Caller } from "./caller.ts";
import type { ParentRef, Question, Usage } from "./metadata.ts";
import type { Artifact, Message, Metadata, TaskState } from "./types.ts";

export type Attributes = Record<string, unknown>;

export interface Created {
  type: "created";
  id: string;
  contextId: string;
  caller: Caller;
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  /** The agents that this work passed through before this one. */
  chain: string[];
  holding?: string[];
  deadline: number;
  /** Its share of its parent's budget, or what its sender set. The agent's own budget holds as well. */
  budget?: Partial<Usage>;
  parent?: ParentRef;
  acceptedOutputModes?: string[];
  extensions?: string[];
  metadata?: Metadata;
}

/** A task that another one started. */
export interface ChildRef {
  agent: string;
  /** The message that started it, which names it until `taskId` is known. */
  messageId: string;
  taskId?: string;
  contextId?: string;
}

export type EntryBody =
  | Created
  /** From the caller. `answers` names the question that it settles. */
  | { type: "message"; message: Message; answers?: string; approved?: boolean }
  /** `direct`: the message is the whole answer. `output` numbers what `run` sent outside steps. */
  | { type: "status"; state: TaskState; message?: Message; direct?: boolean; output?: number }
  | {
      type: "artifact";
      artifact: Artifact;
      append?: boolean;
      lastChunk?: boolean;
      step?: string;
      output?: number;
    }
  /** A step began, or began again. Its span's id is `spanIdOf(created, step)`. */
  | { type: "step"; step: string; kind: string; name: string }
  /**
   * The step is not over and runs again at `until`, when it is woken or when `question` is answered.
   * `error`: this is a retry. A step that lacks budget waits before its first `step` entry.
   */
  | { type: "wait"; step: string; until?: number; question?: string; error?: Failure; timeMs: number }
  | { type: "wake"; step: string; value?: unknown }
  | { type: "saved"; step: string; value: unknown }
  | { type: "attributes"; step: string; attributes: Attributes }
  | { type: "question"; step: string; question: Question; expiresAt?: number }
  | { type: "result"; step: string; value?: unknown; error?: Failure; timeMs: number }
  /** `setAside`: budget given for good to work that will not report back. */
  | { type: "spent"; step: string; tokens: number; setAside?: Usage }
  /** More budget, from a person or from the parent. */
  | { type: "granted"; budget: Partial<Usage> }
  /** What is now known of a child. `allowance` is its share of the budget, held until it has `ended`. */
  | {
      type: "child";
      step: string;
      child: ChildRef;
      allowance?: Usage;
      usage?: Usage;
      unsettled?: Usage;
      ended?: boolean;
    }
  /** Work to do once the task has ended, and (`done`) that it needs doing no more. */
  | { type: "finalizer"; id: string; kind: string; data?: unknown; done?: boolean }
  /** The run was cut off and starts again. `alone`: as the only suspect for the crashes. */
  | { type: "resumed"; alone?: boolean }
  | { type: "cleared" };

/** `at` is in milliseconds since the epoch. */
export type Entry = EntryBody & { at: number };
