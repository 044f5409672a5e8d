import { STRANGER } from "../../base/auth/index.ts";
import type { Env } from "../../base/core/env.ts";
import { messageOf } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import { RateLimit } from "../../base/core/rate.ts";
import { DAY, SECOND } from "../../base/core/time.ts";
import { callObject, resultOf } from "../../base/fleet/wire.ts";
import { type Caller, RESERVED_PREFIX } from "../../base/protocol/caller.ts";
import type { Created } from "../../base/protocol/entries.ts";
import { isTerminal } from "../../base/protocol/types.ts";
import { ChangeFeed } from "../../kernel/feed/change-feed.ts";
import { DailyBudget } from "../../kernel/ledger/daily-budget.ts";
import type { DayTotal } from "../../kernel/ledger/ledger.ts";
import { payersOf } from "../../kernel/ledger/payers.ts";
import { Quotas } from "../../kernel/ledger/quotas.ts";
import { PushConfigs } from "../../kernel/push/configs.ts";
import { Outbox } from "../../kernel/push/outbox.ts";
import { enqueue, findQueue } from "../../kernel/push/queue.ts";
import type { Host } from "../../kernel/run/scope.ts";
import { alarmFor, Scheduler } from "../../kernel/scheduling/scheduler.ts";
import { Alarm } from "../../kernel/tasks/alarm.ts";
import { Copies } from "../../kernel/tasks/copies.ts";
import { shardOfTask } from "../../kernel/tasks/ids.ts";
import { TaskLogs } from "../../kernel/tasks/logs.ts";
import { expireTasks } from "../../kernel/tasks/retention.ts";
import { isBlank, migrate } from "../../kernel/tasks/schema.ts";
import { type TaskRow, TaskStore } from "../../kernel/tasks/store.ts";
import { Subscribers } from "../../kernel/tasks/subscribers.ts";
import type { Agent } from "./definition.ts";
import { copiesOf } from "./erase.ts";
import { Inbox } from "./inbox.ts";
import { objectNamed, Router } from "./router.ts";

/** A shard's name has a slash in it, so no caller can be mistaken for this. */
const LEDGER = "ledger";

export type Shard = ReturnType<typeof openShard>;

/** Wires up the parts of one caller's shard, and takes up whatever a restart cut off. */
export function openShard(
  agent: Agent,
  ctx: DurableObjectState,
  env: Env,
  caller: string,
  nextBatch: Host["nextBatch"],
) {
  const { storage } = ctx;
  migrate(storage);
  const alarm = new Alarm(storage);
  const subscribers = new Subscribers();
  const { retentionDays } = agent;
  const shard = ctx.id.toString();
  const stranger = caller === STRANGER.id;

  const logs: TaskLogs = new TaskLogs(new TaskStore(storage.sql), {
    onAppend: (log, entry) => subscribers.publish(log, entry),
    onCommit(log, { events, milestone, state }) {
      if (milestone || state) feed.touch(log);
      alarm.noLaterThan(alarmFor(log));
      if (milestone) push.askParentForShare(log);
      if (events && log.mayBeWatched) outbox.notify(log.id, milestone);
      if (retentionDays && isTerminal(log.record.state)) alarm.noLaterThan(Date.now() + retentionDays * DAY);
    },
    onDelete: (row) => feed.touch(row, "deleted"),
    // Starting again from storage is the one way back to agreement.
    onBroken: (error) => ctx.abort(`A task's log could not be stored: ${messageOf(error)}`),
  });
  const from = { agent: agent.name, caller };
  const outbox: Outbox = new Outbox(logs, alarm, {
    enqueue: (refs) =>
      enqueue(
        env,
        refs.map((ref) => ({ type: "push", ...from, ...ref })),
      ),
    onHealthChange: (id) => feed.touch({ id, n: logs.store.find(id)?.n }),
  });
  const feed: ChangeFeed = new ChangeFeed({
    host: { agent, env, logs },
    kv: storage.kv,
    alarm,
    outbox,
    remind:
      findQueue(env) && !caller.startsWith(RESERVED_PREFIX)
        ? (shard, delaySeconds) => enqueue(env, [{ type: "index", ...from, shard }], delaySeconds)
        : undefined,
  });
  const copies = new Copies(storage.sql, alarm, (due) =>
    enqueue(
      env,
      due.map((copy) => ({ type: "erase", ...from, copy })),
    ),
  );
  const budgets = new Map<string | undefined, DailyBudget>();
  const dailyFor = (payer: Caller) => {
    const daily = budgets.get(payer.tenant) ?? openDailyBudget(agent, env, shard, payer);
    budgets.set(payer.tenant, daily);
    return daily;
  };
  const { budget, dailyBudget, perCaller, perTenant } = agent;
  const revision = digest(JSON.stringify([budget, dailyBudget, perCaller, perTenant]), 8);
  const readTasks: Host["readTasks"] = (caller, ids) => new Router(agent, env, { caller }).readTasks({ ids });
  const approvals: Host["approvals"] = {
    find: async (caller, action) =>
      (await new Router(agent, env, { caller }).toAll("FindApprovals", { action })).flat(),
    withdraw: async (caller, ref) =>
      (await new Router(agent, env, { caller }).ask(shardOfTask(ref.id) ?? 0, "WithdrawApproval", ref))
        .withdrawn,
  };
  const host = { agent, env, shard, logs, dailyFor, revision, readTasks, approvals, nextBatch };
  const scheduler = new Scheduler(host, () => storage.sync());
  const push: PushConfigs = new PushConfigs(logs, outbox);

  function sweep(): void {
    alarm.noLaterThan(
      Math.min(
        scheduler.sweep(),
        outbox.sweep(),
        copies.sweep(),
        feed.sweep(),
        retentionDays
          ? expireTasks(logs, retentionDays, (row) => copies.keep(copiesOf(host, row.id)))
          : Infinity,
      ),
    );
  }
  if (stranger) logs.store.limitQuestions(agent.strangers.questionMs);
  sweep();

  const { requestsPerSecond } = agent.limits;
  const tooFast = `You sent one shard more than ${requestsPerSecond} requests a second, which is the limit (limits.requestsPerSecond).`;
  return {
    kv: storage.kv,
    feed,
    copies,
    host,
    scheduler,
    subscribers,
    outbox,
    push,
    quotas: new Quotas(storage.kv),
    inbox: new Inbox({ host, scheduler, subscribers, push }),
    requests: new RateLimit(requestsPerSecond, SECOND, tooFast),
    async onAlarm(): Promise<void> {
      alarm.fired();
      sweep();
      await Promise.all(budgets.values().map((daily) => daily.settle()));
    },
  };
}

function openDailyBudget(agent: Agent, env: Env, shard: string, caller: Caller): DailyBudget {
  const payers = payersOf(agent, caller);
  return new DailyBudget({
    limit: agent.dailyBudget,
    payers,
    shard: [shard, ...payers.map(({ key }) => key)].join(" "),
    async send(params) {
      const call = { name: "AddToLedger", params, context: { caller: { id: LEDGER } } };
      return resultOf<DayTotal>(await callObject(objectNamed(env, LEDGER), call));
    },
  });
}

/**
 * Whose shard this is. An object that is woken by its id, as for an export, is not told its name, but each of its
 * logs names the caller.
 */
export function callerOf({ id, storage }: DurableObjectState): string | undefined {
  if (id.name || isBlank(storage)) return id.name?.replace(/\/\d+$/, "");
  const [row] = storage.sql.exec<TaskRow>("SELECT n FROM tasks LIMIT 1").toArray();
  return row && (new TaskStore(storage.sql).readLog(row.n).entries[0] as Created).caller.id;
}
