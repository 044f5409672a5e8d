// A receiver's row holds how far into the task's log it has been told. The Queue carries only a reminder
// to look at that row, so it may drop, repeat or reorder messages and nothing is lost.

import { digest } from "../../base/core/hash.ts";
import { LIMITS } from "../../base/core/limits.ts";
import { backoff, DAY, HOUR, MINUTE, SECOND } from "../../base/core/time.ts";
import type { Entry } from "../../base/protocol/entries.ts";
import { flotillaOf } from "../../base/protocol/metadata.ts";
import type { Claim, DeliveryReport, Notice } from "../../base/protocol/operations.ts";
import type { FailingWebhook } from "../../base/protocol/operator.ts";
import { isActive } from "../../base/protocol/types.ts";
import type { Alarm } from "../tasks/alarm.ts";
import type { TaskLogs } from "../tasks/logs.ts";
import { eventOf } from "../tasks/record.ts";

/** Longer than a delivery can take, so that two never overlap and events stay in order. */
const LEASE_MS = 15 * SECOND;
const REMINDER_MS = 8 * SECOND;
const STEADY_REMINDERS = 8;
const EVENTS_PER_CLAIM = 20;

/** Longer than any id that a caller may choose, so that a caller can never name a notice. */
const NOTICE_PREFIX = "notice:".padEnd(LIMITS.idLength + 1, "-");
/** What operators call the receivers of a task's notices. */
const STAFF_WEBHOOK = "staff";

export interface ReceiverRef {
  taskId: string;
  id: string;
}

type Row = {
  task: string;
  id: string;
  receiver: string;
  cursor: number;
  /** When to send a reminder. Null while there is nothing to deliver. */
  due: number | null;
  /** No claim is granted before this: a lease or a pause after a failure. */
  held: number;
  sends: number;
  failures: number;
  since: number | null;
  error: string | null;
  dead: number;
};

interface OutboxHooks {
  enqueue(refs: ReceiverRef[]): void;
  /** One of the task's receivers has failed, or has stopped failing. */
  onHealthChange(taskId: string): void;
}

export class Outbox {
  readonly #logs: TaskLogs;
  readonly #sql: SqlStorage;
  readonly #alarm: Alarm;
  readonly #hooks: OutboxHooks;

  constructor(logs: TaskLogs, alarm: Alarm, hooks: OutboxHooks) {
    this.#logs = logs;
    this.#sql = logs.store.sql;
    this.#alarm = alarm;
    this.#hooks = hooks;
  }

  receivers(taskId: string): Claim["receiver"][] {
    return this.#rows("task = ? ORDER BY id", taskId).map(({ receiver }) => JSON.parse(receiver));
  }

  /** Adds a receiver, from entry `cursor` on. One that exists keeps its cursor and loses its failures. */
  set({ taskId, id }: ReceiverRef, receiver: Claim["receiver"], cursor: number, hasNews: boolean): void {
    const [row] = this.#sql.exec<Row>(
      `INSERT INTO outbox (task, id, receiver, cursor) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
       SET receiver = excluded.receiver RETURNING *`,
      taskId,
      id,
      JSON.stringify(receiver),
      cursor,
    );
    if (row?.error) this.replay({ taskId, id });
    else if (row && hasNews) this.#remind([row]);
  }

  /** Has a notice delivered once. Its row stays, so that another with the same `key` is ignored. */
  addNotice(taskId: string, key: string, notice: Notice): void {
    const ref = { taskId, id: NOTICE_PREFIX + digest(key, 16) };
    if (!this.#find(ref)) this.set(ref, { notice }, 0, true);
  }

  /** Gives a retry the webhooks and the parent of the task that it carries on from. */
  handOver(from: string, taskId: string, cursor: number): void {
    for (const row of this.#rows("task = ?", from).filter((row) => !isNotice(row))) {
      const receiver = JSON.parse(row.receiver);
      if (receiver.webhook) receiver.webhook.taskId = taskId;
      this.set({ taskId, id: row.id }, receiver, cursor, false);
    }
  }

  delete({ taskId, id }: ReceiverRef): void {
    const query = "DELETE FROM outbox WHERE task = ? AND id = ? RETURNING error";
    if (this.#sql.exec<Row>(query, taskId, id).toArray()[0]?.error) this.#hooks.onHealthChange(taskId);
  }

  /** Call in the commit that stores new events. Only a `milestone` (`hasMilestone`) wakes a parent or sends mail. */
  notify(taskId: string, milestone: boolean): void {
    const idle = this.#rows("task = ? AND due IS NULL AND NOT dead", taskId);
    this.#remind(idle.filter((row) => !isNotice(row) && (milestone || !(isParent(row) || isMail(row)))));
  }

  /** Gives the time to sweep again. */
  sweep(): number {
    this.#remind(this.#rows("due <= ? LIMIT 1000", Date.now()));
    return this.#rows("due IS NOT NULL ORDER BY due LIMIT 1")[0]?.due ?? Infinity;
  }

  claim(ref: ReceiverRef): Claim | undefined {
    const row = this.#find(ref);
    if (!row || row.due === null || row.held > Date.now()) return undefined;
    const receiver: Claim["receiver"] = JSON.parse(row.receiver);
    const isLegacy = "version" in receiver && receiver.version === "0.3";
    const news = this.#eventsAfter(row);
    // A parent reads the task itself, and a 0.3 webhook gets all of it, so both need only the last event.
    const events = isLegacy || isParent(row) ? [...news].slice(-1) : [...news.take(EVENTS_PER_CLAIM)];
    const last = events.at(-1);
    if (!last) {
      this.#update(row, { due: null, sends: 0 });
      return undefined;
    }
    if (isParent(row)) last.event = {};
    const held = Date.now() + LEASE_MS;
    this.#update(row, { held, due: held, sends: 0 });
    const task = isLegacy || isMail(row) ? this.#logs.open(row.task).record.toTask() : undefined;
    return { lease: String(held), receiver, events, task };
  }

  confirm(ref: ReceiverRef, { lease, cursor = 0, failure }: DeliveryReport): void {
    const found = this.#find(ref);
    if (!found || String(found.held) !== lease) return;
    const progressed = cursor > found.cursor ? { cursor, failures: 0, since: null, error: null } : {};
    const row = { ...found, ...progressed };
    if (failure || found.error !== null) this.#hooks.onHealthChange(row.task);
    if (!failure) {
      const hasEvents = !this.#eventsAfter(row).next().done;
      const hasMore = hasEvents && (!isParent(row) || hasMilestone(this.#logs.entries(row.task), row.cursor));
      this.#update(row, { ...progressed, held: 0, due: null });
      if (hasMore) this.#remind([row]);
      return;
    }
    const now = Date.now();
    const since = row.since ?? now;
    const failures = row.failures + 1;
    const held = now + Math.max(backoff(SECOND, failures, HOUR), Math.min(failure.retryAfterMs ?? 0, DAY));
    const next = now - since >= DAY ? { dead: 1, due: null, held: 0 } : { due: held, held };
    this.#update(row, { ...progressed, ...next, since, failures, error: failure.message.slice(0, 500) });
  }

  /** The caller's webhooks whose last delivery failed. */
  deadLetters(): FailingWebhook[] {
    return this.#rows("error IS NOT NULL ORDER BY since LIMIT 1000")
      .filter((row) => !isParent(row) && !isNotice(row))
      .map(toFailingWebhook);
  }

  /** The same for one task, with the fleet's own webhook. */
  failingOf(taskId: string): FailingWebhook[] {
    return this.#failingRows(taskId).map(toFailingWebhook);
  }

  /** Of the tasks that are named, and those numbered from `after` up to `last`, the ones with a failing receiver. */
  failingAmong(taskIds: string[], after: number, last: number): Set<string> {
    const tasks = "SELECT value FROM json_each(?) UNION ALL SELECT id FROM tasks WHERE n > ? AND n <= ?";
    const rows = this.#rows(`task IN (${tasks}) AND error IS NOT NULL`, JSON.stringify(taskIds), after, last);
    return new Set(rows.map(({ task }) => task));
  }

  /** Delivers again from the first event that did not arrive. It counts as failing until one does. */
  replay(ref: ReceiverRef): void {
    const row = this.#find(ref);
    if (!row || row.error === null) return;
    this.#update(row, { dead: 0, failures: 0, held: 0, ...(row.dead && { since: null }) });
    this.#remind([{ ...row, sends: 0 }]);
  }

  /** As `replay`, for a hub that delivers at once and so needs no reminder. Gives the ids to claim. */
  release({ taskId, id }: ReceiverRef): string[] {
    const rows = this.#failingRows(taskId).filter((row) => toFailingWebhook(row).configId === id);
    for (const row of rows) {
      this.#update(row, { dead: 0, held: 0, due: Date.now() + LEASE_MS, ...(row.dead && { since: null }) });
    }
    return rows.map((row) => row.id);
  }

  /** Read as they are asked for. An event's id comes from its place in the log, so it is the same on every attempt. */
  *#eventsAfter(row: Row): Generator<Claim["events"][number]> {
    const prefix = `msg_${digest(`${row.task} ${row.id}`, 24)}`;
    if (isNotice(row)) {
      if (row.cursor === 0) yield { id: prefix, cursor: 1, event: {} };
      return;
    }
    const task = this.#logs.stored(row.task);
    if (!task) return;
    const entries = this.#logs.store.entriesFrom(task.n, row.cursor);
    if (isMail(row)) {
      // Mail tells only how the task stands now, so a question that has been settled meanwhile is not sent.
      const [at = 0, status] = [...entries.filter(([, { type }]) => type === "status")].at(-1) ?? [];
      if (status?.type === "status" && !isActive(status.state))
        yield { id: `${prefix}_${at}`, cursor: at + 1, event: {} };
      return;
    }
    for (const [at, entry] of entries) {
      const event = eventOf({ id: task.id, contextId: task.context }, entry);
      if (event) yield { id: `${prefix}_${at}`, cursor: at + 1, event };
    }
  }

  #failingRows(taskId: string): Row[] {
    return this.#rows("task = ? AND error IS NOT NULL", taskId).filter((row) => !isParent(row));
  }

  /** An unclaimed reminder is sent again: after a minute ever less often, as the Queue must be behind. */
  #remind(rows: Row[]): void {
    for (const row of rows) {
      const sends = row.sends + 1;
      const pauseMs = backoff(REMINDER_MS, Math.max(sends - STEADY_REMINDERS, 1), 10 * MINUTE);
      this.#update(row, { sends, due: Date.now() + pauseMs });
    }
    if (rows.length > 0) this.#hooks.enqueue(rows.map(({ task, id }) => ({ taskId: task, id })));
  }

  #update({ task, id }: Row, changes: Partial<Row>): void {
    const columns = Object.keys(changes).map((column) => `${column} = ?`);
    const query = `UPDATE outbox SET ${columns.join()} WHERE task = ? AND id = ?`;
    this.#sql.exec(query, ...Object.values(changes), task, id);
    this.#alarm.noLaterThan(changes.due ?? Infinity);
  }

  #find({ taskId, id }: ReceiverRef): Row | undefined {
    return this.#rows("task = ? AND id = ?", taskId, id)[0];
  }

  #rows(where: string, ...values: unknown[]): Row[] {
    return this.#sql.exec<Row>(`SELECT * FROM outbox WHERE ${where}`, ...values).toArray();
  }
}

function isNotice({ id }: Pick<Row, "id">): boolean {
  return id.startsWith(NOTICE_PREFIX);
}

function toFailingWebhook(row: Row): FailingWebhook {
  return {
    taskId: row.task,
    configId: isNotice(row) ? STAFF_WEBHOOK : row.id,
    url: isNotice(row) ? "STAFF_WEBHOOK_URL" : JSON.parse(row.receiver).webhook.url,
    attempts: row.failures,
    lastError: row.error ?? "",
    failingSince: new Date(row.since ?? Date.now()).toISOString(),
    nextAttemptAt: row.dead ? undefined : new Date(Math.max(row.held, Date.now())).toISOString(),
  };
}

function isParent({ receiver }: Row): boolean {
  return "parent" in JSON.parse(receiver);
}

function isMail({ receiver }: Row): boolean {
  return JSON.parse(receiver).webhook?.mail !== undefined;
}

/** Whether the task ended, or began or stopped asking or being held, from entry `cursor` on. */
function hasMilestone(entries: Entry[], cursor: number): boolean {
  const statusBefore = entries.slice(0, cursor).findLast((entry) => entry.type === "status");
  const statuses = entries.slice(cursor).filter((entry) => entry.type === "status");
  return (
    statuses.length > 0 &&
    [statusBefore, ...statuses].some(
      (entry) => entry && (!isActive(entry.state) || flotillaOf(entry.message).held),
    )
  );
}
