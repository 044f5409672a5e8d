import type { Env } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import { LIMITS, limitExceeded } from "../../base/core/limits.ts";
import { checkUrl } from "../../base/net/guard.ts";
import { type ParentRef, questionOf } from "../../base/protocol/metadata.ts";
import type { CallContext, Params, PushConfig, Result } from "../../base/protocol/operations.ts";
import { isActive, type TaskPushNotificationConfig } from "../../base/protocol/types.ts";
import type { TaskLog } from "../tasks/log.ts";
import type { TaskLogs } from "../tasks/logs.ts";
import type { Outbox, ReceiverRef } from "./outbox.ts";
import { findQueue } from "./queue.ts";

/** Longer than any id that a caller may choose, so a caller can never name a parent's watch. */
const WATCH_PREFIX = "parent:".padEnd(LIMITS.idLength + 1, "-");

/** Derived where none is given, so that a retried request adds no second webhook. */
function idOf({ id, url, token }: TaskPushNotificationConfig): string {
  return id || digest(JSON.stringify([url, token]), 16);
}

/** Throws unless the agent has a Queue and may call the URL. `a2a/params.ts` has checked the fields. */
export function checkConfig({ url, mail }: PushConfig, env: Env): void {
  if (!findQueue(env)) {
    const next = "Bind the fleet's Queue as PUSH in its wrangler.toml.";
    throw new FlotillaError("push_not_supported", "This agent sends no push notifications.", next);
  }
  if (mail) return;
  try {
    checkUrl(url, env);
  } catch (error) {
    if (!(error instanceof FlotillaError)) throw error;
    const problem = `The push notification config is refused. ${error.message}`;
    throw new FlotillaError("invalid_params", problem, error.next);
  }
}

/** A task's webhooks, as A2A's four operations see them, and its parent's watch. */
export class PushConfigs {
  readonly #logs: TaskLogs;
  readonly #outbox: Outbox;

  constructor(logs: TaskLogs, outbox: Outbox) {
    this.#logs = logs;
    this.#outbox = outbox;
  }

  /** `fromNow`: the config came with a message, so the status from before that message is not delivered. */
  create(log: TaskLog, config: PushConfig, { version = "1.0" }: CallContext, fromNow = false) {
    const { url, token, authentication, mail } = config;
    const webhook = { id: idOf(config), taskId: log.id, url, token, authentication, mail };
    this.checkRoom(log.id, config);
    log.commit();
    log.mayBeWatched = true;
    // If the task ended or asked before the config arrived, the webhook still gets that status.
    const isLate = !fromNow && !isActive(log.record.state);
    const cursor = isLate
      ? this.#logs.entries(log.id).findLastIndex((entry) => entry.type === "status")
      : this.#logs.countEntries(log);
    this.#outbox.set(webhook, { webhook, version }, cursor, isLate);
    return webhook;
  }

  checkRoom(taskId: string, config: TaskPushNotificationConfig): void {
    if (this.#webhooks(taskId).filter(({ id }) => id !== idOf(config)).length < LIMITS.pushConfigs) return;
    throw limitExceeded("The number of push configs", LIMITS.pushConfigs, "Delete one first.");
  }

  get({ taskId, id }: ReceiverRef): TaskPushNotificationConfig {
    const config = this.#webhooks(this.#logs.open(taskId).id).find((webhook) => webhook.id === id);
    if (config) return config;
    const message = `Task ${taskId} has no push notification config ${JSON.stringify(id)}.`;
    throw new FlotillaError("task_not_found", message, "List its configs to see their ids.");
  }

  list(request: Params<"ListTaskPushNotificationConfigs">): Result<"ListTaskPushNotificationConfigs"> {
    const all = this.#webhooks(this.#logs.open(request.taskId).id);
    const start = Number(request.pageToken || 0);
    if (!Number.isInteger(start) || start < 0) {
      throw new FlotillaError("invalid_params", "pageToken is not one that was given out.", "Leave it out.");
    }
    const end = start + (request.pageSize || all.length);
    return { configs: all.slice(start, end), nextPageToken: end < all.length ? String(end) : "" };
  }

  delete(ref: ReceiverRef): void {
    this.#logs.open(ref.taskId);
    this.#outbox.delete(ref);
  }

  /** Wakes `parent` when the task next ends or asks. The parent must read the task again afterwards. */
  watch(log: TaskLog, parent: ParentRef): void {
    this.#watchFrom(log, parent, this.#logs.countEntries(log));
  }

  /** Wakes the parent if the task asks it for budget. A parent sets no watch on a background child. */
  askParentForShare(log: TaskLog): void {
    const { created, journal, state, statusMessage: message } = log.record;
    const question = created.parent && questionOf({ status: { state, message } });
    if (!created.parent || !question || journal.questions.get(question.id)?.extends !== "share") return;
    this.#watchFrom(log, created.parent, 0);
  }

  #watchFrom(log: TaskLog, parent: ParentRef, cursor: number): void {
    log.mayBeWatched = true;
    const id = WATCH_PREFIX + digest(JSON.stringify(parent), 16);
    this.#outbox.set({ taskId: log.id, id }, { parent }, cursor, false);
  }

  #webhooks(taskId: string): TaskPushNotificationConfig[] {
    return this.#outbox.receivers(taskId).flatMap((each) => ("webhook" in each ? each.webhook : []));
  }
}
