// What a shard does for each operation. A Worker of a newer release may call an older object during a
// deploy, so an operation's name and parameters never change their meaning.
import { FlotillaError } from "../../base/core/errors.ts";
import { type Call, toAnswer, type WireAnswer } from "../../base/fleet/wire.ts";
import type { CallContext, Params } from "../../base/protocol/operations.ts";
import {
  isActive,
  isInterrupted,
  isTerminal,
  type ListTasksRequest,
  stateLabel,
  TASK_STATES,
} from "../../base/protocol/types.ts";
import { topUpInBackground } from "../../kernel/delegation/top-up.ts";
import { fromStored } from "../../kernel/replay/stored-values.ts";
import { serialize } from "../../kernel/tasks/large-values.ts";
import { findPage } from "../../kernel/tasks/listing.ts";
import { taskNotFound } from "../../kernel/tasks/logs.ts";
import { spansOf } from "../../kernel/trace/index.ts";
import { eraseContexts } from "./erase.ts";
import type { Delivery } from "./inbox.ts";
import type { Shard } from "./shard.ts";

type Handlers = Record<string, (shard: Shard, params: never, context: CallContext) => unknown>;

/** What callers ask for, which counts towards their rate. */
const REQUESTS: Handlers = {
  SendMessage: ({ inbox }, delivery: Delivery, context) => inbox.send(delivery, context),
  SendStreamingMessage: ({ inbox }, delivery: Delivery, context) => inbox.stream(delivery, context),
  SubscribeToTask({ host: { logs }, subscribers }, { id }: { id: string }) {
    const log = logs.open(id);
    if (!isTerminal(log.record.state)) return subscribers.drain(logs, id, subscribers.subscribe(log));
    const problem = `Task ${id} is ${stateLabel(log.record.state)}, so nothing more will happen to it.`;
    throw new FlotillaError("unsupported_operation", problem, "Read it with GetTask.");
  },
  GetTask({ host }, { id, historyLength }: Params<"GetTask">) {
    const log = host.logs.open(id);
    log.commitUnlessChunks();
    return log.record.toTask({ historyLength });
  },
  CancelTask({ host, scheduler }, { id }: Params<"CancelTask">) {
    const log = host.logs.open(id);
    scheduler.finish(log, { state: "TASK_STATE_CANCELED" });
    if (log.record.state === "TASK_STATE_CANCELED") return log.record.toTask();
    const problem = `Task ${id} is already ${stateLabel(log.record.state)}.`;
    throw new FlotillaError("task_not_cancelable", problem, "Read it with GetTask.");
  },
  FindTasks({ host: { logs } }, request: ListTasksRequest) {
    logs.commitAll();
    return findPage(logs.store, request);
  },
  CreateTaskPushNotificationConfig: (
    { host, push },
    config: Params<"CreateTaskPushNotificationConfig">,
    context,
  ) => push.create(host.logs.open(config.taskId), config, context),
  GetTaskPushNotificationConfig: ({ push }, ref) => push.get(ref),
  ListTaskPushNotificationConfigs: ({ push }, request) => push.list(request),
  DeleteTaskPushNotificationConfig: ({ push }, ref) => push.delete(ref),
  GetSpans: ({ host: { agent, logs, env } }, { ids }: Params<"GetSpans">) =>
    ids.flatMap((id) => {
      const entries = logs.entries(id);
      return entries.length > 0 ? spansOf(agent.name, entries, env) : [];
    }),
  GetLoad({ host: { logs } }) {
    logs.commitAll();
    return {
      active: logs.store.count(TASK_STATES.filter(isActive)),
      waiting: logs.store.count(TASK_STATES.filter(isInterrupted)),
      total: logs.store.count(TASK_STATES),
    };
  },
  EraseContexts: ({ host, copies }, request, { caller }) => eraseContexts(host, copies, caller, request),
  ListDeadLetters: ({ outbox }) => outbox.deadLetters(),
  ReplayDeadLetter({ push, outbox }, ref) {
    push.get(ref);
    outbox.replay(ref);
  },
};

/** What the fleet does on its own account. */
const UPKEEP: Handlers = {
  ReadTasks({ host: { logs } }, { ids, ...options }: { ids: string[] }) {
    logs.commitAll();
    return ids.flatMap((id) => logs.find(id)?.record.toTask(options) ?? []);
  },
  GetSaved: ({ host }, { id, step }: Params<"GetSaved">) => ({
    value: fromStored(host.logs.open(id).record.journal.steps.get(step)?.saved),
  }),
  WatchTask: ({ host, push }, { id, parent }: Params<"WatchTask">) => push.watch(host.logs.open(id), parent),
  WakeTask({ host, scheduler }, { id, step, value }: Params<"WakeTask">) {
    const log = host.logs.find(id);
    const record = log?.record.journal.steps.get(step);
    if (!log || isTerminal(log.record.state) || !record?.startedAt) return;
    if (record.result) return topUpInBackground(host, id, step);
    if (record.woken && value === undefined) return;
    log.append({ type: "wake", step, value });
    scheduler.poke(log);
  },
  ConfirmErasure: ({ copies }, { copy, agents }: Params<"ConfirmErasure">) => copies.confirm(copy, agents),
  ClaimNotifications: ({ outbox }, ref) => ({ claim: outbox.claim(ref) }),
  ConfirmNotifications: ({ outbox }, report) => outbox.confirm(report, report),
};

/** What an object that has never stored a task answers. To anything else, it has no such task. */
const BLANK: Record<string, unknown> = {
  FindTasks: { found: [], total: 0 },
  GetSpans: [],
  GetLoad: { active: 0, waiting: 0, total: 0 },
  EraseContexts: { erased: 0 },
  ListDeadLetters: [],
  ReadTasks: [],
  WakeTask: {},
  ClaimNotifications: {},
};

/** Only a message makes an object store anything, and so fixes where it lives. Nothing, for a message. */
export function answerIfBlank({ name, params }: Call): string | undefined {
  if (name === "SendMessage" || name === "SendStreamingMessage") return undefined;
  if (name in BLANK) return JSON.stringify(BLANK[name]);
  const { taskId, id } = params as { taskId?: string; id?: string };
  throw taskNotFound(taskId ?? id ?? "");
}

export function perform(shard: Shard, { name, params, context }: Call): WireAnswer | Promise<WireAnswer> {
  if (REQUESTS[name]) shard.requests.take();
  const handler = REQUESTS[name] ?? UPKEEP[name];
  if (!handler) {
    const problem = `This agent's object does not know ${name}; it may be in the middle of a deploy.`;
    throw new FlotillaError("unavailable", problem, "Send the request again.", { retryable: true });
  }
  const result = handler(shard, params as never, context);
  const send = (ready: unknown) =>
    ready instanceof Response
      ? ready
      : toAnswer(
          shard.host.logs.store.large.expand(typeof ready === "string" ? ready : serialize(ready ?? {})),
        );
  // A task's parts are shared with its record, so what is ready now is serialised now.
  return result instanceof Promise ? result.then(send) : send(result);
}
