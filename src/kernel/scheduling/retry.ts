// An ended task stays ended. Its retry is a new task whose log begins as a copy of the old one's.
import { FlotillaError } from "../../base/core/errors.ts";
import { randomHex } from "../../base/core/hash.ts";
import { pause, SECOND } from "../../base/core/time.ts";
import type { Created, EntryBody } from "../../base/protocol/entries.ts";
import type { ParentRef } from "../../base/protocol/metadata.ts";
import type { CallContext } from "../../base/protocol/operations.ts";
import { isFailure, isTerminal, stateLabel } from "../../base/protocol/types.ts";
import { checkChain } from "../delegation/guards.ts";
import { connect, isOutside } from "../delegation/peers.ts";
import type { Outbox } from "../push/outbox.ts";
import type { Host } from "../run/scope.ts";
import { earlierTasks } from "../tasks/export.ts";
import { taskIdFor } from "../tasks/ids.ts";
import type { TaskLog } from "../tasks/log.ts";
import type { TaskLogs } from "../tasks/logs.ts";
import { TaskRecord } from "../tasks/record.ts";
import { agentMessage } from "../tasks/status.ts";
import { EXPORT_TRACE } from "./finalize.ts";
import { rehearse } from "./rehearsal.ts";
import { checkMismatch, isInherited, planRetry, type RetryPlan } from "./retry-plan.ts";
import type { Scheduler } from "./scheduler.ts";

const CLEAN_UP_MS = 5 * SECOND;

interface Parts {
  host: Host;
  scheduler: Scheduler;
  outbox: Outbox;
}

/** The task or, for a parent, the last of its retries: a parent follows its child through them. */
export function openFollowing(logs: TaskLogs, id: string, context: CallContext): TaskLog {
  const log = logs.open(id);
  const { retriedAs } = log.record;
  if (!retriedAs || !context.chain?.length) return log;
  if (logs.find(retriedAs)) return openFollowing(logs, retriedAs, context);
  throw new FlotillaError("unavailable", `Task ${id} is being retried.`, "Ask again.", { retryable: true });
}

/** Gives the id of the task that carries on, which is the same however often this is called. */
export async function retryTask(
  parts: Parts,
  id: string,
  context: CallContext,
  parent?: ParentRef,
): Promise<string> {
  const { host, scheduler } = parts;
  const { logs, agent } = host;
  const { record, n = 0 } = parent ? openFollowing(logs, id, context) : logs.open(id);
  const { created } = record;
  const retryId = taskIdFor([agent.name, "retry", created.id], created.contextId, 1);
  if (logs.find(retryId)) return retryId;
  if (parent && !needsRetry(record, parent)) return created.id;
  checkRetryable(host, record, parent);

  const entries = logs.entries(created.id);
  const old = TaskRecord.from(entries);
  const plan = planRetry(entries, old);
  const rehearsal = await rehearse(host, old, (...which) => earlierTasks(logs, created, n, ...which));
  if (rehearsal.verdict === "held") {
    checkMismatch(old, plan, rehearsal);
    plan.ordered = Math.min(plan.ordered, rehearsal.position);
  }

  const log = logs.open(created.id);
  checkRetryable(host, log.record, parent);
  if (!isTerminal(log.record.state)) {
    if (log.record.journal.script.length !== old.journal.script.length) throw busy(created.id);
    log.append({ type: "retried", as: retryId });
    const message = agentMessage(log, [{ text: `Task ${retryId} carries on in this one's place.` }]);
    scheduler.finish(log, { state: "TASK_STATE_CANCELED", message });
  }
  await cleanedUp(logs, created.id);

  const first = created.retry?.first ?? { id: created.id, spanId: created.spanId, n };
  const deadline = Math.min(Date.now() + agent.deadlineMs, context.deadline ?? Infinity);
  const retry = { of: created.id, first };
  const next = {
    ...created,
    id: retryId,
    spanId: randomHex(16),
    parent: parent ?? created.parent,
    deadline,
    retry,
  };
  await retryChildren(host, next, plan);
  if (!logs.find(retryId)) begin(parts, next, plan);
  return retryId;
}

/** A child that is still at work, or has completed since its parent last looked, is simply followed again. */
function needsRetry({ state, held, retriedAs }: TaskRecord, parent: ParentRef | undefined): boolean {
  if (held || isFailure(state)) return true;
  return state === "TASK_STATE_CANCELED" && (parent !== undefined || retriedAs !== undefined);
}

function checkRetryable({ agent }: Host, record: TaskRecord, parent: ParentRef | undefined): void {
  const { id, chain } = record.created;
  if (!needsRetry(record, parent)) {
    const problem = `Task ${id} is ${stateLabel(record.state)}.`;
    throw new FlotillaError("not_retryable", problem, "Only a failed, rejected or held task can be retried.");
  }
  const looped = checkChain(agent, chain);
  if (looped) throw new FlotillaError("not_retryable", looped.message, looped.next);
}

function busy(id: string): FlotillaError {
  return new FlotillaError(
    "unavailable",
    `Task ${id} is still at work on its end.`,
    "Retry again in a moment.",
    {
      retryable: true,
    },
  );
}

/** The old task cancels its children and gives up its locks, which must not happen to those of its retry. */
async function cleanedUp(logs: TaskLogs, id: string): Promise<void> {
  const isBusy = () =>
    logs
      .open(id)
      .record.journal.finalizers.keys()
      .some((key) => key !== EXPORT_TRACE);
  for (const end = Date.now() + CLEAN_UP_MS; isBusy(); await pause(100)) if (Date.now() > end) throw busy(id);
}

async function retryChildren(host: Host, created: Created, { children }: RetryPlan): Promise<void> {
  const { caller, deadline, chain, id: taskId } = created;
  const { name } = host.agent;
  await Promise.all(
    children.map(async ({ child, step }) => {
      if (!child.taskId || isOutside(host, child.agent)) return;
      const client = connect(host, child.agent, { caller, deadline, chain: [...chain, name] });
      await client.call("RetryTask", { id: child.taskId, parent: { agent: name, taskId, step } });
    }),
  );
}

/** Nothing in here waits, so the new task and the old one's link to it are stored together. */
function begin({ host, scheduler, outbox }: Parts, created: Created, plan: RetryPlan): void {
  const { logs } = host;
  const old = logs.open(created.retry?.of ?? "");
  scheduler.storeConversation(created.contextId);
  const entries = logs.entries(old.id).filter(isInherited);
  const log = logs.create(created);
  for (const { large: _, ...entry } of entries.values()) log.append(entry as EntryBody, entry.at);
  // An outside agent has no retry, and would take the same message for the one that it has already had.
  const resent = new Set<string>();
  for (const { child, step, ended } of plan.children) {
    const isOver = isOutside(host, child.agent) && child.taskId !== undefined;
    if (isOver) resent.add(step);
    if (isOver !== Boolean(ended)) log.append({ type: "child", step, child, ended: isOver });
  }
  const reopened = [...plan.reopened].map((step) => ({
    step,
    salt: resent.has(step) ? created.spanId : undefined,
  }));
  log.append({ type: "retry", ordered: plan.ordered, reopened });
  if (!old.record.retriedAs) old.append({ type: "retried", as: log.id });
  old.commit();
  log.mayBeWatched = true;
  outbox.handOver(old.id, log.id, logs.countEntries(log));
  scheduler.begin(log);
}
