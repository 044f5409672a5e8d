// What an agent's `run` is given. `docs/guarantees.md` has the rules that it must follow.

import type { Env } from "../../base/core/env.ts";
import type { Failure } from "../../base/core/errors.ts";
import type { Caller } from "../../base/protocol/caller.ts";
import type { Content, FileContent, Sendable } from "../../base/protocol/content.ts";
import type { Attributes } from "../../base/protocol/entries.ts";
import type { Question, Usage } from "../../base/protocol/metadata.ts";
import type { AgentDescription } from "../../base/protocol/operations.ts";
import type { Artifact, Message, Metadata, Task, TaskState } from "../../base/protocol/types.ts";
import type { Stored } from "../../base/protocol/values.ts";
import type { AgentData, AgentInput, AgentName, Known } from "./names.ts";

export interface TaskContext<Input = unknown> {
  /** In a retry, the id of the task that was first sent, so that whatever was made from it stays the same. */
  readonly id: string;
  readonly contextId: string;
  /** This agent's name. */
  readonly agent: string;
  /** Whoever started the work, also when a sibling passed it on. */
  readonly caller: Caller;
  /** The agents that the work passed through before this one. */
  readonly chain: readonly string[];
  readonly env: Env;
  /** Aborts when the task ends or leaves memory. */
  readonly signal: AbortSignal;

  /** The message that started the task, and its parts by kind. */
  readonly message: Message;
  readonly content: Content;
  readonly text: string;
  readonly files: FileContent[];
  /** What the agent's `input` schema made of the message; without a schema, the first data part. */
  readonly data: Input;
  readonly acceptedOutputModes: readonly string[];
  /** The extensions that the request activated, and the request's own metadata. */
  readonly extensions: readonly string[];
  readonly metadata: Metadata;

  /** What was said in this context's earlier tasks (all, or the `last` so many), oldest first. */
  conversation(options?: { last?: number }): Promise<Turn[]>;
  /** The tasks of this agent and caller that the message names in `referenceTaskIds`. */
  references(): Promise<Task[]>;

  progress(text: string): void;
  /** Adds an artifact, or replaces the one with the same `id`. */
  artifact(content: Sendable, options?: ArtifactOptions): void;
  /** Sends each chunk at once, all in one artifact, and resolves to its text. Also works inside a step. */
  stream(
    chunks: AsyncIterable<Sendable> | Iterable<Sendable>,
    options?: ArtifactOptions & Pick<StepOptions, "timeoutMs">,
  ): Promise<string>;
  /** Return this to answer with a plain message instead of an artifact. */
  reply(content: Sendable): Reply;
  /** Ends the task as rejected. */
  reject(reason: string | Failure): never;

  /** As below, but `options` are only suggestions, so the answer's text may be any. */
  ask(text: string, options: AskOptions & { freeText: true }): Promise<Content>;
  /** Pauses until the caller answers. Past `timeoutMs` it throws `question_expired`. */
  ask<Option extends string = string>(
    text: string,
    options?: AskOptions<Option>,
  ): Promise<Content & { readonly text: NoInfer<Option> }>;
  /** Pauses until a person approves or denies. Past `timeoutMs` it counts as denied. */
  approve(text: string, options?: ApproveOptions): Promise<boolean>;
  /** As `approve`, and also tells who decided and why. */
  decision(text: string, options?: ApproveOptions): Promise<Decision>;
  /** Whether any of this caller's tasks with this agent waits for an approval of exactly this action. */
  isPending(action: Action): Promise<boolean>;
  /** Ends those approvals as denied, with the reason `withdrawn`. False if there is none, or a decision came first. */
  withdraw(action: Action): Promise<boolean>;
  sleep(durationMs: number): Promise<void>;
  /** True, unless this task passed this point under code that lacked the call. One `run` can so serve old and new tasks. */
  patched(name: string): boolean;
  /** Runs `work` and gives its result as it was recorded, so a `Date` is a string. A replay gets the same. Steps do not nest. */
  step<T>(name: string, work: (step: Step) => T | Promise<T>, options?: StepOptions): Promise<Stored<T>>;

  /** The agents that this one can delegate to. One that cannot be reached is left out. */
  delegates(): Promise<AgentDescription[]>;
  /** Has another agent do the work. Throws `child_rejected`, `child_failed` or `child_canceled`. */
  delegate<Data = never, Name extends string = never>(
    agent: Known<Name, AgentName>,
    content: NoInfer<AgentInput<Name>>,
    options?: DelegateOptions,
  ): Promise<Answer<NoInfer<Data | AgentData<Name>>>>;
  /** Delegation in the background. A child that is still open when its parent ends is canceled. */
  readonly children: Children;
}

export interface Turn {
  role: "user" | "agent";
  taskId: string;
  content: Content;
}

export interface ArtifactOptions {
  id?: string;
  name?: string;
  description?: string;
  /** For text parts, such as `text/markdown`. */
  mediaType?: string;
}

export class Reply {
  /** Keeps the compiler from taking any object with a `content` for a reply. */
  declare private readonly isReply: true;
  readonly content: Sendable;

  constructor(content: Sendable) {
    this.content = content;
  }
}

export interface Deciders {
  /**
   * `caller`, or the role of the staff who decide. By default a key holder decides on their own tasks, and anyone
   * else's go to `approver`. `ask` goes to the caller by default, whoever that is.
   */
  by?: "caller" | (string & {});
  /** With `false`, whoever started the task may not decide, even with the role. */
  selfApproval?: boolean;
}

export interface ApproveOptions
  extends Deciders,
    Pick<AskOptions, "id" | "timeoutMs">,
    Pick<Question, "action"> {
  /** A message to the task that does not decide this starts the conversation's next task, and the approval waits on. */
  followUps?: true;
}

export type Action = NonNullable<Question["action"]>;

export interface Decision {
  approved: boolean;
  /** The id of whoever decided. Absent if time ran out. */
  by?: string;
  reason?: string;
}

export interface AskOptions<Option extends string = string>
  extends Deciders,
    Pick<Question, "schema" | "url" | "personOnly" | "freeText"> {
  /** Says which question this is, whatever becomes of its text. */
  id?: string;
  /** The answer's `text` is one of these. Anything else is asked again, unless `freeText` is set. */
  options?: Option[];
  /** `auth` pauses the task as `auth-required`. */
  kind?: "input" | "auth";
  timeoutMs?: number;
}

export interface StepOptions {
  /** For each attempt; 5 minutes by default. */
  timeoutMs?: number;
  /** Further attempts after a throw; 2 by default. A `FlotillaError` is retried only if `retryable`. */
  retries?: number;
  /** The first pause between attempts, 500 ms by default. It doubles each time, with jitter. */
  backoffMs?: number;
  /** Part of the step's identity: a result recorded for other input is never used. */
  input?: unknown;
  /** What traces call it: `model`, `tool`, `skill`, or `step` by default. */
  kind?: string;
  /** With `false`, a step that a restart or a time-out cut off throws `tool_outcome_unknown` and is not run again. */
  repeatable?: boolean;
  /** With `false`, it runs even when no tokens are left: it spends none, or reserves them itself. */
  spendsTokens?: boolean;
}

/** Counts one call's tokens, its input included. Whatever is counted when the attempt ends stands. */
export interface TokenMeter {
  /** The total so far. Once a budget is passed, this stops the attempt by throwing, as `wait` does. */
  advance(total: number): void;
  /** The final total. */
  settle(total?: number): void;
}

export interface Step {
  /** The same for every attempt, and for no other step. */
  readonly idempotencyKey: string;
  /** From 1. Counts throws, not restarts or waits. */
  readonly attempt: number;
  /** An earlier attempt was cut off by a restart or a time-out, so its effect may or may not have happened. */
  readonly interrupted: boolean;
  /** Aborts on a time-out, and when the task ends. */
  readonly signal: AbortSignal;
  /** What `save` last stored, also in an earlier attempt. */
  readonly saved: unknown;
  save(value: unknown): void;
  /** Stops here, holding no memory. `work` runs again from its start after `durationMs`, or when woken. */
  wait(durationMs?: number): never;
  /** Adds to the step's span. Values are stored as given, and masked when a trace is read. */
  annotate(attributes: Attributes): void;
  /** Counts tokens against the budgets. */
  spend(tokens: number): void;
  /** Reserves tokens before a call. Until the budgets have `input` left, it waits as `wait` does. */
  reserve(input: number, output?: number): Promise<TokenMeter>;
  /** JSON for the conversation's later tasks. */
  readonly memory: {
    has(key: string): boolean;
    get<T>(key: string): T | undefined;
    /** It is deleted with this task. If it is `derived` from other tasks too, it is deleted with any of them. */
    set(key: string, value: unknown, options?: { derived?: boolean }): void;
  };
}

export interface Child<Name extends string = string> {
  agent: Name;
  taskId: string;
  contextId: string;
}

export interface ChildStatus extends Child {
  state: TaskState;
  artifacts: Artifact[];
  /** The artifacts' parts; where there are none, the status message's. */
  content: Content;
  question?: Question;
  failure?: Failure;
}

export interface Answer<Data = unknown> extends Content<Data>, Child {
  artifacts: Artifact[];
  usage?: Usage;
}

export interface FollowOptions {
  /** May answer a child's question. If it gives nothing, the caller is asked. Never sees an approval. */
  onQuestion?(question: Question): Sendable | undefined | Promise<Sendable | undefined>;
  /** Past this the child is canceled and `child_timeout` is thrown. Waiting for a person does not count. */
  timeoutMs?: number;
  /** Sends the child's artifacts and progress to this task's caller as they come. Returning its answer repeats nothing. */
  stream?: boolean;
}

export interface DelegateOptions extends FollowOptions {
  /** Says which delegation this is, whatever becomes of its text. */
  id?: string;
  /** Continues a conversation with that agent, from an earlier `Answer`. */
  contextId?: string;
  /** With `false`, a message that may have reached an outside agent is not sent again: `tool_outcome_unknown`. */
  repeatable?: boolean;
}

/** Each of these is a step. */
export interface Children {
  start<Name extends string>(
    agent: Known<Name, AgentName>,
    content: NoInfer<AgentInput<Name>>,
    options?: Pick<DelegateOptions, "contextId" | "repeatable">,
  ): Promise<Child<Name>>;
  /** How it stands now. */
  inspect(child: Child): Promise<ChildStatus>;
  /** Waits until it has ended or asks for input. Requests for approval go up to the person meanwhile. */
  settle(child: Child): Promise<ChildStatus>;
  /** Waits for its answer, as `delegate` does. */
  follow<Data = never, Name extends string = never>(
    child: [Name] extends [never] ? Child : Child<Name>,
    options?: FollowOptions,
  ): Promise<Answer<NoInfer<Data | AgentData<Name>>>>;
  /** Answers its question. This cannot approve anything. */
  answer(child: Child, content: Sendable): Promise<ChildStatus>;
  cancel(child: Child): Promise<ChildStatus>;
}
