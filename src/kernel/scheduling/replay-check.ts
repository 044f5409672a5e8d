// On a developer's machine every task is replayed before it ends, so that code which is not repeatable shows
// in its first test, and not weeks later when a task happens to leave memory.
import { type Env, isLocal, setting } from "../../base/core/env.ts";
import { logEvent } from "../../base/core/log.ts";
import type { Host, Scope } from "../run/scope.ts";
import type { TaskRecord } from "../tasks/record.ts";
import { rehearse } from "./rehearsal.ts";

export function checksReplays(env: Env): boolean {
  return isLocal(env) && setting(env, "CHECK_REPLAYS") !== "false";
}

export async function checkReplay(
  host: Host,
  record: TaskRecord,
  earlierTasks: Scope["earlierTasks"],
): Promise<void> {
  const rehearsal = await rehearse(host, record, earlierTasks);
  if (rehearsal.verdict === "fits") return;
  const { traceId, id: taskId } = record.created;
  const next = "Put the clock, chance and I/O inside steps.";
  logEvent("error", "replay_differs", {
    traceId,
    taskId,
    agent: host.agent.name,
    message: rehearsal.message,
    next,
  });
}
