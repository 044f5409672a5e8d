// Every operation: how the Worker routes it, and what a shard does with it. A Worker of a newer release may
// call an older object during a deploy, so an operation's name and parameters never change their meaning.

import { FlotillaError } from "../../base/core/errors.ts";
import { callObject } from "../../base/fleet/wire.ts";
import {
  isActive,
  isInterrupted,
  isTerminal,
  OPEN_STATES,
  stateLabel,
  TASK_STATES,
} from "../../base/protocol/types.ts";
import { topUpInBackground } from "../../kernel/delegation/top-up.ts";
import { checkConfig } from "../../kernel/push/configs.ts";
import { checkMailLimit } from "../../kernel/push/mail-limit.ts";
import { fromStored } from "../../kernel/replay/stored-values.ts";
import { rehearse } from "../../kernel/scheduling/rehearsal.ts";
import { openFollowing } from "../../kernel/scheduling/retry.ts";
import { exportOpenTasks, exportTask, readExport } from "../../kernel/tasks/export.ts";
import { shardOfContext, shardOfTask } from "../../kernel/tasks/ids.ts";
import { findPage, mergePages, readToken } from "../../kernel/tasks/listing.ts";
import { Details, spansOf } from "../../kernel/trace/index.ts";
import { contextsBegunBy, newTaskId } from "./admission.ts";
import { APPROVAL_OPERATIONS, deliver } from "./approval-operations.ts";
import { CHAT_OPERATIONS } from "./chat-operations.ts";
import { describe } from "./describe.ts";
import { eraseContexts } from "./erase.ts";
import { objectWithId } from "./router.ts";
import { recordExport, STAFF_OPERATIONS } from "./staff-operations.ts";
import { sum, type Table } from "./table.ts";

export const OPERATIONS: Table = {
  ...STAFF_OPERATIONS,
  ...CHAT_OPERATIONS,
  ...APPROVAL_OPERATIONS,
  SendMessage: {
    route: (router, request) => deliver(router, "SendMessage", request),
    run({ host, inbox }, delivery, context) {
      checkMailLimit(host.logs, delivery.id, delivery.request);
      return inbox.send(delivery, context);
    },
    creates: true,
  },
  SendStreamingMessage: {
    route: (router, request) => deliver(router, "SendStreamingMessage", request),
    run: ({ inbox }, delivery, context) => inbox.stream(delivery, context),
    creates: true,
  },
  AdmitMessage: { run: ({ quotas }, request) => quotas.admit(request), creates: true, upkeep: true },
  CountOpen: {
    run: ({ host: { logs } }, { ids }) => ({
      open: logs.store.count(OPEN_STATES),
      found: ids.filter((id) => logs.store.find(id)).length,
    }),
    blank: { open: 0, found: 0 },
    upkeep: true,
  },
  SubscribeToTask: {
    run({ host: { logs }, subscribers }, { id }) {
      const log = logs.open(id);
      if (!isTerminal(log.record.state)) return subscribers.drain(logs, id, subscribers.subscribe(log));
      const problem = `Task ${id} is ${stateLabel(log.record.state)}, so nothing more will happen to it.`;
      throw new FlotillaError("unsupported_operation", problem, "Read it with GetTask.");
    },
  },
  GetTask: {
    run({ host: { logs } }, { id, historyLength }, context) {
      const own = logs.recordOf(id);
      const record = own && !own.retriedAs ? own : openFollowing(logs, id, context).record;
      return record.toTask({ historyLength });
    },
  },
  CancelTask: {
    run({ host, scheduler }, { id }, context) {
      const log = openFollowing(host.logs, id, context);
      scheduler.finish(log, { state: "TASK_STATE_CANCELED" });
      if (log.record.state === "TASK_STATE_CANCELED") return log.record.toTask();
      const problem = `Task ${id} is already ${stateLabel(log.record.state)}.`;
      throw new FlotillaError("task_not_cancelable", problem, "Read it with GetTask.");
    },
  },
  CancelMessage: {
    async route(router, message) {
      const id = newTaskId(router.agent, router.context, message);
      return router.toTask(id, "CancelTask", { id });
    },
  },

  ListTasks: {
    async route(router, request) {
      const { contextId, pageSize, pageToken, historyLength, includeArtifacts = false } = request;
      if (pageToken) readToken(pageToken);
      const pages = await (contextId
        ? router.toOwners([contextId], shardOfContext, "FindTasks", () => request)
        : router.toAll("FindTasks", request));
      const { ids, ...page } = mergePages(pages, pageSize);
      return { tasks: await router.readTasks({ ids, historyLength, includeArtifacts }), ...page };
    },
  },
  FindTasks: {
    run: ({ host }, request) => findPage(host.logs.store, request),
    blank: { found: [], total: 0 },
  },
  ReadTasks: {
    run: ({ host }, { ids, ...options }) =>
      ids.flatMap((id) => host.logs.recordOf(id)?.toTask(options) ?? []),
    blank: [],
    upkeep: true,
  },

  CreateTaskPushNotificationConfig: {
    async route(router, config) {
      checkConfig(config, router.env);
      return router.toTask(config.taskId, "CreateTaskPushNotificationConfig", config);
    },
    run: ({ host, push }, config, context) => push.create(host.logs.open(config.taskId), config, context),
  },
  GetTaskPushNotificationConfig: { run: ({ push }, ref) => push.get(ref) },
  ListTaskPushNotificationConfigs: { run: ({ push }, request) => push.list(request) },
  DeleteTaskPushNotificationConfig: { run: ({ push }, ref) => push.delete(ref) },
  ListDeadLetters: {
    route: async (router) => ({ deadLetters: (await router.toAll("ListDeadLetters", {})).flat() }),
    run: ({ outbox }) => outbox.deadLetters(),
    blank: [],
  },
  ReplayDeadLetter: {
    run({ push, outbox }, ref) {
      push.get(ref);
      outbox.replay(ref);
    },
  },
  ClaimNotifications: { run: ({ outbox }, ref) => ({ claim: outbox.claim(ref) }), blank: {}, upkeep: true },
  ConfirmNotifications: { run: ({ outbox }, report) => outbox.confirm(report, report), upkeep: true },

  DescribeAgent: { route: ({ agent, env }) => describe(agent, env) },
  GetSpans: {
    route: async (router, request) => ({
      spans: (
        await router.toOwners(request.ids, shardOfTask, "GetSpans", (ids) => ({ ...request, ids }))
      ).flat(),
    }),
    run({ host: { agent, logs, env } }, { ids, detail }) {
      const details = detail && new Details(env, detail);
      return ids.flatMap((id) => spansOf(agent.name, logs.entries(id), env, details));
    },
    blank: [],
  },
  GetLoad: {
    async route(router) {
      const loads = await router.toAll("GetLoad", {});
      return { active: sum(loads, "active"), waiting: sum(loads, "waiting"), total: sum(loads, "total") };
    },
    run: ({ host: { logs } }) => ({
      active: logs.store.count(TASK_STATES.filter(isActive)),
      waiting: logs.store.count(TASK_STATES.filter(isInterrupted)),
      total: logs.store.count(TASK_STATES),
    }),
    blank: { active: 0, waiting: 0, total: 0 },
  },

  EraseContexts: {
    async route(router, request) {
      const all = [
        ...request.contextIds,
        ...(request.messageIds ?? []).flatMap((id) => contextsBegunBy(router, id)),
      ];
      const results = await router.toOwners(all, shardOfContext, "EraseContexts", (contextIds) => ({
        ...request,
        contextIds,
      }));
      return { erased: sum(results, "erased"), pending: sum(results, "pending") || undefined };
    },
    run: ({ host, copies }, request, { caller }) => eraseContexts(host, copies, caller, request),
    blank: { erased: 0 },
  },
  ConfirmErasure: {
    route: (router, params) => router.toShard(shardOfContext(params.copy.context), "ConfirmErasure", params),
    run: ({ copies }, { copy, agents }) => copies.confirm(copy, agents),
    upkeep: true,
  },

  ExportTask: { run: ({ host }, { id }) => exportTask(host.logs, id) },
  ExportOpenTasks: {
    async route(router, params) {
      const { env, context } = router;
      const object = objectWithId(env, params.object);
      await recordExport(router);
      return callObject(object, { name: "ExportOpenTasks", params, context });
    },
    run: ({ host }, { after }) => exportOpenTasks(host.logs, after),
    blank: { tasks: [] },
    upkeep: true,
  },
  Rehearse: {
    async route(router, { tasks }) {
      const replays = tasks
        .map(readExport)
        .map(({ record, earlierTasks }) => rehearse(router, record, earlierTasks));
      return { rehearsals: await Promise.all(replays) };
    },
  },

  GetSaved: {
    run: ({ host }, { id, step }) => ({
      value: fromStored(host.logs.open(id).record.journal.steps.get(step)?.saved),
    }),
    upkeep: true,
  },
  WatchTask: {
    run: ({ host, push }, { id, parent }, context) =>
      push.watch(openFollowing(host.logs, id, context), parent),
    upkeep: true,
  },
  WakeTask: {
    run({ host, scheduler }, { id, step, value }) {
      const log = host.logs.find(id);
      const record = log?.record.journal.steps.get(step);
      if (!log || isTerminal(log.record.state) || !record?.startedAt) return;
      if (record.result) return topUpInBackground(host, id, step);
      if (record.woken && value === undefined) return;
      log.append({ type: "wake", step, value });
      scheduler.poke(log);
    },
    blank: {},
    upkeep: true,
  },
};
