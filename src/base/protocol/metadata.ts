// What Flotilla adds to A2A. All of it travels under `metadata.flotilla`, so any client may ignore it.
import type { Failure } from "../core/errors.ts";
import { isInterrupted, type Metadata, type Part, type Task } from "./types.ts";

/** An amount of work: allowed (a budget) or done (usage). `timeMs` is time inside steps, not waiting. */
export interface Usage {
  steps: number;
  tokens: number;
  timeMs: number;
}

export interface Question {
  id: string;
  /** Only a person can answer an `approval` or a `budget` question, and only with approve or deny. */
  kind: "input" | "approval" | "budget" | "auth";
  text: string;
  /** Exactly what will happen once it is approved. */
  action?: { name: string; arguments?: unknown };
  /** The only answers that count, in any letter case. */
  options?: string[];
  /** Makes `options` suggestions: any other answer counts too. */
  freeText?: true;
  /** For an approval: a message that does not decide it starts the conversation's next task. */
  followUps?: true;
  /** No model and no parent agent may answer it. */
  personOnly?: boolean;
  /** The role that decides it. Without one, it is for the task's caller. */
  by?: string;
  /** The agent has left it to the caller, even to one who holds no key. */
  byCaller?: true;
  /** Whoever started the task may not decide it, even with the role. */
  selfApproval?: false;
  /** For one that staff may decide: the task that asked it, which is a descendant if it was passed up. */
  taskId?: string;
  /** JSON Schema of the data that is asked for. */
  schema?: Metadata;
  /** The data and files that came with an outside agent's question. They are shown after the text. */
  parts?: Part[];
  /** Where the person signs in, for an `auth` question. */
  url?: string;
  /** Set if an answer could be meant for an earlier question. Text that ends in it names this question. */
  code?: string;
}

export interface ParentRef {
  agent: string;
  taskId: string;
  /** The parent's step that waits for this task. */
  step: string;
}

/** The first difference between a task's log and the steps that the deployed code asks for. */
export interface Held {
  /** The difference in one sentence. */
  message: string;
  /** The step that the log has there, and the one that the code asked for, if it asked for any. */
  logged: string;
  requested?: string;
}

export interface FlotillaMetadata {
  /** On a status message: what the task waits for. */
  question?: Question;
  /** On a status message: why the task failed or was rejected. */
  failure?: Failure;
  /** On a task and its status updates: what it and its descendants have spent. */
  usage?: Usage;
  /** Beside `usage`: the shares of descendants that have not reported back, and may have been spent. */
  unsettled?: Usage;
  /** On an artifact: it is taken back, because the attempt that sent it failed. */
  withdrawn?: boolean;
  /** On a task and its status message: why it is held. */
  held?: Held;
  /** On a task. */
  traceId?: string;
  /** As ISO 8601. */
  createdAt?: string;
  /** How many of the tasks that it delegated to failed or were rejected, if any did. */
  failedChildren?: number;
  /** The opening of the task's first message. */
  title?: string;
  parent?: ParentRef;
  /** On a task: the task that an operator had it carry on from, and the one that carries on from it. */
  retryOf?: string;
  retriedAs?: string;
  /** On an answer: the id of the question that it is meant for. It counts for no other. */
  answers?: string;
  /** On an answer: a model wrote it, so it can approve nothing. */
  byModel?: boolean;
  /** On a first message: guards that the sender tightens. None of them can be loosened. */
  chain?: string[];
  deadline?: number;
  budget?: Partial<Usage>;
}

/** Unchecked: where the sender is not a sibling, check what you read. */
export function flotillaOf(holder: { metadata?: Metadata } | undefined): FlotillaMetadata {
  return holder?.metadata?.flotilla ?? {};
}

/** What the task is waiting to be told. */
export function questionOf({ status }: Pick<Task, "status">): Question | undefined {
  return isInterrupted(status.state) ? flotillaOf(status.message).question : undefined;
}

/** Whether the answer is approve or deny. */
export function isDecision({ kind }: Pick<Question, "kind">): boolean {
  return kind === "approval" || kind === "budget";
}

/** The only answers that count, if the question limits them. */
export function choicesOf(question?: Pick<Question, "kind" | "options" | "freeText">): string[] | undefined {
  if (question && isDecision(question)) return ["approve", "deny"];
  return question?.freeText ? undefined : question?.options;
}

export function needsPerson(question: Pick<Question, "kind" | "personOnly" | "by">): boolean {
  return isDecision(question) || question.by !== undefined || question.personOnly === true;
}
