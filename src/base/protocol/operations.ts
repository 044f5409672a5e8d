// Everything that an agent can be asked. Each transport, the hub and siblings are clients of this one set.

import type { LightStream } from "../core/light-stream.ts";
import type { Access, Caller } from "./caller.ts";
import type { ChatOperations, ChatRequest } from "./chat.ts";
import type { Entry } from "./entries.ts";
import type { Held, ParentRef, Usage } from "./metadata.ts";
import type {
  DecisionRequest,
  FailingWebhook,
  IndexedTask,
  StaffQuestion,
  TaskDetail,
  UsageAmounts,
} from "./operator.ts";
import type { Span, TraceDetail } from "./spans.ts";
import type {
  AgentExtension,
  AgentSkill,
  ListTasksRequest,
  ListTasksResponse,
  Metadata,
  SendMessageRequest,
  SendMessageResponse,
  StreamResponse,
  Task,
  TaskPushNotificationConfig,
} from "./types.ts";

/** Travels with a call and is trusted: only a Worker of the fleet can set it. */
export interface CallContext {
  caller: Caller;
  /** The operator or approver who acts on `caller`'s task. The hub has checked that they may see it. */
  staff?: Caller;
  /** For a caller with no key: a digest of their address. It is not stored. */
  sender?: string;
  /** A stranger may begin a conversation under an id of their own, which is known to be unguessable. */
  namesContext?: boolean;
  traceparent?: string;
  /** The A2A version that the caller speaks, which is the one its webhooks get. 1.0 if absent. */
  version?: "1.0" | "0.3";
  /** The extensions that the request activated. */
  extensions?: string[];
  /** The agents that this work has passed through, the sender last. */
  chain?: string[];
  /** The ids of the tasks and locks that wait for the called task, the root of its tree first. */
  holding?: string[];
  deadline?: number;
  budget?: Usage;
  parent?: ParentRef;
}

/** All that a card is made from, apart from URLs and security, which depend on where it is fetched. */
export interface AgentDescription {
  name: string;
  description: string;
  version: string;
  access: Access;
  /** The role that a caller needs. */
  role?: string;
  skills: AgentSkill[];
  /** Shown only on the extended card. */
  extendedSkills: AgentSkill[];
  extensions: AgentExtension[];
  inputModes: string[];
  outputModes: string[];
  inputSchema?: Metadata;
  outputSchema?: Metadata;
  /** Whether a push Queue is bound. */
  pushNotifications: boolean;
  /** The agents and tool servers that it can reach. */
  delegates: string[];
  toolServers: string[];
  /** What keeps it from working as it is deployed, such as a missing model. */
  problems?: string[];
  /** The cron expression of each `schedule`, or `*` for one that takes every trigger. */
  crons?: string[];
}

/** What the fleet's own webhook is sent when a task needs staff. */
export interface Notice {
  type: "task.waiting" | "task.failed" | "task.held";
  task: Pick<IndexedTask, "id" | "agent" | "caller" | "tenant" | "title" | "error" | "held">;
  question?: StaffQuestion;
}

/** What one task spent on one UTC day, counted from the epoch, with one model or with none (""). */
export type UsageLine = [day: number, model: string, amounts: Partial<UsageAmounts>];

/** What has changed in one shard since it last told the index. */
export interface Changes {
  lease: string;
  /** The shard is not yet in its agent's list of shards. */
  isUnlisted: boolean;
  /** `words` are separated by spaces. */
  changed: { task: IndexedTask; words: string; usage: UsageLine[] }[];
  deleted: string[];
}

/** Where a task's questions and its answer are mailed. */
export interface MailThread {
  /** The hub's own address, and the correspondent's. */
  mailbox: string;
  to: string;
  subject: string;
  /** The Message-IDs of the thread's first mail and of the one that is being answered. */
  first?: string;
  last?: string;
  /** How many messages the correspondent may send in a day. */
  perDay: number;
}

/** A request from outside loses the fields that A2A does not know, so only the fleet can set `mail`. */
export type PushConfig = TaskPushNotificationConfig & { mail?: MailThread };

/** Events for one receiver, lent to one delivery at a time. */
export interface Claim {
  lease: string;
  receiver: { parent: ParentRef } | { notice: Notice } | { webhook: PushConfig; version: "1.0" | "0.3" };
  /** `cursor` is what to confirm once the event has arrived. */
  events: { id: string; cursor: number; event: StreamResponse }[];
  /** Only for 0.3 webhooks and for mail, which are made from the whole task. */
  task?: Task;
}

export interface DeliveryReport {
  lease: string;
  cursor?: number;
  failure?: { message: string; retryAfterMs?: number };
}

export interface Erasure {
  contextIds: string[];
  /** Names conversations by the messages that began them. */
  messageIds?: string[];
  /** The conversations whose erasure led to this one, each as agent and id, and their tasks. */
  above?: string[];
  tasksAbove?: string[];
}

/** A conversation that a task of `context` had with another agent, or with `*` any that took its event. */
export type Copy = {
  context: string;
  agent: string;
  /** `context <id>`, or `message <id>` where only the first message is known. */
  target: string;
};

/** `position`: how many places of the log's order the replay had got through. */
export type Mismatch = Held & { position: number };

/** What a replay of a task's log under some code comes to. */
export type Rehearsal =
  | { verdict: "fits" }
  | ({ verdict: "held" } & Mismatch)
  | { verdict: "asks-again" | "has-effects"; message: string };

/** All that a replay reads: a task's log and, if it asked for its conversation, the logs of that. */
export interface TaskExport {
  entries: Entry[];
  earlier?: Entry[][];
}

/** An approval, by the ids of its task and its question. */
export type ApprovalRef = { id: string; question: string };

type ConfigRef = { taskId: string; id: string };
type None = Record<string, never>;

/** Each operation's parameters and result. A2A's own come first. */
export interface Operations extends ChatOperations {
  SendMessage: [SendMessageRequest, SendMessageResponse];
  GetTask: [{ id: string; historyLength?: number }, Task];
  ListTasks: [ListTasksRequest, ListTasksResponse];
  CancelTask: [{ id: string }, Task];
  CreateTaskPushNotificationConfig: [
    TaskPushNotificationConfig & { taskId: string },
    TaskPushNotificationConfig,
  ];
  GetTaskPushNotificationConfig: [ConfigRef, TaskPushNotificationConfig];
  ListTaskPushNotificationConfigs: [
    { taskId: string; pageSize?: number; pageToken?: string },
    { configs: TaskPushNotificationConfig[]; nextPageToken: string },
  ];
  DeleteTaskPushNotificationConfig: [ConfigRef, None];

  DescribeAgent: [None, AgentDescription];
  /** Tasks that do not exist are skipped. */
  GetSpans: [{ ids: string[]; detail?: TraceDetail }, { spans: Span[] }];
  ExportTask: [{ id: string }, TaskExport];
  /** The open tasks in one of the agent's objects, after the task number `after`. For operators. */
  ExportOpenTasks: [{ object: string; after?: number }, { tasks: TaskExport[]; next?: number }];
  /** Replays logs under this Worker's code. It touches no storage. */
  Rehearse: [{ tasks: TaskExport[] }, { rehearsals: Rehearsal[] }];
  /** What a step last saved, so that a Queue message can refer to it. */
  GetSaved: [{ id: string; step: string }, { value?: unknown }];
  /** The caller's tasks: submitted or working, waiting for a person, and all. */
  GetLoad: [None, { active: number; waiting: number; total: number }];
  EraseContexts: [Erasure, { erased: number; pending?: number }];
  /** The hub has erased a copy or, for one that any agent may have, names the `agents` to ask. */
  ConfirmErasure: [{ copy: Copy; agents?: string[] }, None];
  ListDeadLetters: [None, { deadLetters: FailingWebhook[] }];
  ReplayDeadLetter: [ConfigRef, None];
  /** Cancels the task that a first message started, for a parent that never learned its id. */
  CancelMessage: [{ messageId: string; contextId?: string }, Task];
  /** Has the task's parent woken through the Queue once the task ends or asks. */
  WatchTask: [{ id: string; parent: ParentRef }, None];
  /** Runs a waiting step again now. Harmless when repeated, late or for a step that does not exist. */
  WakeTask: [{ id: string; step: string; value?: unknown }, None];
  ClaimNotifications: [ConfigRef, { claim?: Claim }];
  ConfirmNotifications: [ConfigRef & DeliveryReport, None];

  /** For staff. Of its questions to `context.staff`'s roles it gives the one named, or else the last, unmasked. */
  InspectTask: [
    { id: string; question?: string },
    TaskDetail & { question?: StaffQuestion; waitsOn?: string },
  ];
  /** `context.staff` answers a question that is addressed to their role. */
  Decide: [{ id: string } & DecisionRequest, None];
  /** Gives the task that carries on. A `parent`'s retry also takes up a canceled child, and leaves a completed one. */
  RetryTask: [{ id: string; parent?: ParentRef }, { id: string }];
  /** Ends the pause of a failing webhook, and gives the ids of the receivers that can now be claimed. */
  ReleaseWebhook: [ConfigRef, { ids: string[] }];
  /** Cancels and deletes some of the caller's tasks. Call it again while any are `left`. */
  EraseCaller: [None, { erased: number; left: number }];
  /** Lends a shard's changes to one reader at a time. With `notices`, those that need staff go into the outbox. */
  ClaimChanges: [{ shard: number; notices: boolean }, { changes?: Changes }];
  /** The index has the `ids` of that lease. Without a lease: there is no index, so the shard keeps quiet for a while. */
  ConfirmChanges: [{ shard: number; isUnlisted: boolean; lease?: string; ids?: string[] }, None];
  /** Has some of the agent's shards report all their tasks again, and `objects` too. Call it again with `next`. */
  ResendChanges: [{ after?: string; objects?: string[] }, { shards: number; next?: string }];
}

export interface StreamOperations {
  SendStreamingMessage: SendMessageRequest;
  SubscribeToTask: { id: string };
  /** Its events are `ChatEvent`s. */
  StreamChat: ChatRequest;
}

export type Operation = keyof Operations;
export type Params<Name extends Operation> = Operations[Name][0];
export type Result<Name extends Operation> = Operations[Name][1];

/**
 * Batches of `StreamResponse`s, still as JSON text so that a transport can frame them without parsing.
 * An empty batch is a keep-alive. It closes once the task has ended or asks, and fails if the object
 * restarts; `SubscribeToTask` then picks it up. Cancelling it does nothing to the task.
 */
export type EventStream = LightStream<string[]>;

/** One agent, for one caller. Parameters must be well-formed. Refusals are thrown as `FlotillaError`s. */
export interface AgentClient {
  call<Name extends Operation>(name: Name, params: Params<Name>): Promise<Result<Name>>;
  stream<Name extends keyof StreamOperations>(
    name: Name,
    params: StreamOperations[Name],
  ): Promise<EventStream>;
}
