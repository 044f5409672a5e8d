import type { Env } from "../core/env.ts";
import { messageOf } from "../core/errors.ts";
import { DAY, sharedTurns } from "../core/time.ts";
import { callObject, resultOf } from "../fleet/wire.ts";
import { isTerminal } from "../protocol/types.ts";
import { PushConfigs } from "../push/configs.ts";
import { Outbox } from "../push/outbox.ts";
import { enqueue } from "../push/queue.ts";
import { DailyBudget, type DayTotal } from "../run/daily-budget.ts";
import { alarmFor, Scheduler } from "../run/scheduler.ts";
import type { Host } from "../run/scope.ts";
import { Alarm } from "../tasks/alarm.ts";
import { TaskLogs } from "../tasks/logs.ts";
import { expireTasks } from "../tasks/retention.ts";
import { migrate } from "../tasks/schema.ts";
import { TaskStore } from "../tasks/store.ts";
import { Subscribers } from "../tasks/subscribers.ts";
import type { Agent } from "./definition.ts";
import { Inbox } from "./inbox.ts";
import { rateLimiter } from "./rate.ts";
import { objectNamed, Router } from "./router.ts";

/** A shard's name has a slash in it, so no caller can be mistaken for this. */
const LEDGER = "ledger";

export type Shard = ReturnType<typeof openShard>;

/** Wires up the parts of one caller's shard, and takes up whatever a restart cut off. */
export function openShard(agent: Agent, ctx: DurableObjectState, env: Env) {
  const { storage } = ctx;
  migrate(storage);
  const alarm = new Alarm(storage);
  const subscribers = new Subscribers();
  const { retentionDays } = agent;

  const logs = new TaskLogs(new TaskStore(storage.sql), {
    onAppend: (log, entry) => subscribers.publish(log, entry),
    onCommit(log, { events, turn }) {
      alarm.noLaterThan(alarmFor(log));
      if (events && log.mayBeWatched) outbox.notify(log.id, turn);
      if (retentionDays && isTerminal(log.record.state)) alarm.noLaterThan(Date.now() + retentionDays * DAY);
    },
    // Starting again from storage is the one way back to agreement.
    onBroken: (error) => ctx.abort(`A task's log could not be stored: ${messageOf(error)}`),
  });
  const outbox: Outbox = new Outbox(logs, alarm, (refs) => {
    const caller = ctx.id.name?.replace(/\/\d+$/, "") ?? "";
    enqueue(
      env,
      refs.map((ref) => ({ type: "push", agent: agent.name, caller, ...ref })),
    );
  });
  const daily = new DailyBudget(agent.dailyBudget, async (params) => {
    const call = { name: "AddToLedger", params, context: { caller: { id: LEDGER } } };
    return resultOf<DayTotal>(await callObject(objectNamed(env, LEDGER), call));
  });
  const readTasks: Host["readTasks"] = (caller, ids) => new Router(agent, env, { caller }).readTasks(ids);
  const host = { agent, env, logs, daily, readTasks, together: sharedTurns() };
  const scheduler = new Scheduler(host, () => storage.sync());
  const push = new PushConfigs(logs, outbox);

  function sweep(): void {
    alarm.noLaterThan(
      Math.min(
        scheduler.sweep(),
        outbox.sweep(),
        retentionDays ? expireTasks(logs.store, retentionDays, Date.now()) : Infinity,
      ),
    );
  }
  sweep();

  return {
    host,
    scheduler,
    subscribers,
    outbox,
    push,
    inbox: new Inbox({ host, scheduler, subscribers, push }),
    throttle: rateLimiter(agent.limits.requestsPerSecond),
    async onAlarm(): Promise<void> {
      alarm.fired();
      sweep();
      await daily.settle();
    },
  };
}
