// What an operator can change: retry, cancel, deliver again, erase, rebuild.

import { FlotillaError, toPublicFailure } from "../../base/core/errors.ts";
import { pause } from "../../base/core/time.ts";
import { boundNames } from "../../base/fleet/bindings.ts";
import { RESERVED_PREFIX } from "../../base/protocol/caller.ts";
import type {
  ActionResult,
  IndexedTask,
  Page,
  TaskFilter,
  WebhookRetry,
} from "../../base/protocol/operator.ts";
import { TASKS_PER_ACTION } from "../../base/protocol/operator.ts";
import { OPEN_STATES, stateLabel } from "../../base/protocol/types.ts";
import { record } from "../index/audit.ts";
import { eraseFromIndex } from "../index/ingest.ts";
import { findByIds, findTasks } from "../index/search.ts";
import { FLAGS } from "../index/terms.ts";
import { deliver } from "../push/delivery.ts";
import { type StaffAccess, unknownTask } from "./access.ts";

const ERASE_ROUNDS = 3;

/** A child that failed has failed its parent, so it is the root that is retried. A held child is retried by itself. */
async function retry(access: StaffAccess, found: IndexedTask): Promise<ActionResult> {
  let { task } = await access.inspect(found);
  while (task.parent && task.error) {
    const { agent, taskId } = task.parent;
    const { task: parent } = await access.inspect(await access.find(taskId));
    if (!parent.error) {
      const problem = `Task ${task.id} did its work for ${agent}'s task ${taskId}, which is ${stateLabel(parent.state)}.`;
      throw new FlotillaError(
        "not_retryable",
        problem,
        "Nothing would take its answer. Send the request again.",
      );
    }
    task = parent;
  }
  return { id: found.id, retriedAs: (await access.client(task).call("RetryTask", { id: task.id })).id };
}

async function cancel(access: StaffAccess, task: IndexedTask): Promise<ActionResult> {
  return { id: task.id, state: (await access.client(task).call("CancelTask", { id: task.id })).status.state };
}

/** Each action, and the states that a filter without any stands for. */
export const ACTIONS = {
  retry: { run: retry, states: "failed,rejected,held" },
  cancel: { run: cancel, states: OPEN_STATES.join() },
};

/** One page of the tasks that are named or that match. A retry is newer than the cursor, so no page holds one. */
export async function actOnMany(
  access: StaffAccess,
  action: keyof typeof ACTIONS,
  { ids, cursor, ...filter }: TaskFilter & { ids?: string[]; cursor?: number },
): Promise<Page<"results", ActionResult>> {
  const { env, staff } = access;
  const { run, states } = ACTIONS[action];
  if (!ids && !Object.entries(filter).some(([name, value]) => name !== "children" && value.trim())) {
    throw new FlotillaError(
      "invalid_params",
      `That would ${action} every task.`,
      "Give ids or a filter, such as state.",
    );
  }
  const paging = { limit: TASKS_PER_ACTION, cursor };
  const { tasks, next } = ids
    ? { tasks: await findByIds(env, staff, ids), next: undefined }
    : await findTasks(env, staff, { ...filter, state: filter.state || states }, paging, {
        without: FLAGS.retried,
      });
  const results = await Promise.all(
    (ids ?? tasks.map(({ id }) => id)).map(async (id): Promise<ActionResult> => {
      try {
        const task = tasks.find((found) => found.id === id);
        if (!task) throw unknownTask(id);
        return await run(access, task);
      } catch (error) {
        const { code, message, next } = toPublicFailure(error);
        return { id, error: { code, message, next } };
      }
    }),
  );
  await record(
    env,
    staff,
    results.map(({ id, error }) => ({ action: `task.${action}`, task: id, outcome: error?.code ?? "done" })),
  );
  return { results, next };
}

export async function retryWebhook(
  access: StaffAccess,
  taskId: string,
  configId: string,
): Promise<WebhookRetry> {
  const task = await access.find(taskId);
  const { ids } = await access.client(task).call("ReleaseWebhook", { taskId, id: configId });
  if (ids.length === 0) {
    throw new FlotillaError(
      "not_found",
      `Task ${taskId} has no failing webhook of that id.`,
      "It may have recovered. List them again.",
    );
  }
  await Promise.all(
    ids.map((id) => deliver({ agent: task.agent, caller: task.caller, taskId, id }, access.env)),
  );
  const [{ task: now }] = await Promise.all([access.inspect(task), access.refresh(task)]);
  const error = now.webhooks?.find((webhook) => webhook.configId === configId)?.lastError;
  return { delivered: error === undefined, error };
}

/** A task may start a child while others are being erased, so it is `done` only after a round that finds nothing. */
export async function eraseCaller(
  access: StaffAccess,
  caller: string,
): Promise<{ erased: number; done: boolean }> {
  const { env } = access;
  if (caller.startsWith(RESERVED_PREFIX)) {
    throw new FlotillaError(
      "invalid_params",
      `${caller} is not a caller.`,
      "Give the id that a task's caller has.",
    );
  }
  let erased = 0;
  for (let round = 0; round < ERASE_ROUNDS; round++) {
    const results = await Promise.all(
      boundNames(env, "AGENT").map((agent) => access.client({ agent, caller }).call("EraseCaller", {})),
    );
    if (results.every((result) => result.erased + result.left === 0)) {
      await eraseFromIndex(env, caller);
      return { erased, done: true };
    }
    erased += results.reduce((sum, result) => sum + result.erased, 0);
    if (results.some(({ left }) => left > 0)) await pause(200);
  }
  return { erased, done: false };
}

/** One part of one agent's shards, or the `objects` of `agent`. The cursor is the agent's name and its own place. */
export async function rebuildIndex(
  access: StaffAccess,
  { cursor = "", agent: named, objects }: { cursor?: string; agent?: string; objects?: string[] },
): Promise<{ shards: number; next?: string }> {
  const agents = boundNames(access.env, "AGENT");
  const [, current, after] = /^([^ ]+) (.*)$/.exec(cursor) ?? [];
  const agent = named ?? current ?? agents[0];
  if (agent === undefined) return { shards: 0 };
  const client = access.client({ agent, caller: `${RESERVED_PREFIX}index` });
  const { shards, next } = await client.call("ResendChanges", { after, objects });
  const following = named ? undefined : agents[agents.indexOf(agent) + 1];
  return { shards, next: next === undefined ? following && `${following} ` : `${agent} ${next}` };
}
