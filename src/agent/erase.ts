import { FlotillaError } from "../core/errors.ts";
import type { Caller } from "../protocol/caller.ts";
import { isTerminal, TASK_STATES } from "../protocol/types.ts";
import { connect, delegateNames, isOutside } from "../run/peers.ts";
import type { Host } from "../run/scope.ts";
import type { TaskRow } from "../tasks/store.ts";

function endedTasks({ logs }: Host, contextId: string): TaskRow[] {
  logs.commitAll();
  const rows = logs.store.inContext(contextId);
  for (const { id, state, wake } of rows) {
    if (!isTerminal(TASK_STATES[state] ?? "TASK_STATE_WORKING")) {
      throw new FlotillaError("unsupported_operation", `Task ${id} has not ended.`, "Cancel it, then erase.");
    }
    if (wake !== null) {
      const problem = `Task ${id} is still cleaning up after itself.`;
      throw new FlotillaError("unavailable", problem, "Erase again in a moment.", { retryable: true });
    }
  }
  return rows;
}

/** Deletes a conversation, and first what it left with siblings, since only its logs say where that is. */
export async function eraseContext(host: Host, caller: Caller, contextId: string): Promise<number> {
  const { logs } = host;
  const siblings = delegateNames(host).filter((name) => !isOutside(host, name));
  const rows = endedTasks(host, contextId);
  const copies = new Map<string, { agent: string; contextId: string }>();
  for (const { id } of rows) {
    for (const { child } of logs.open(id).record.journal.children.values()) {
      if (!child.contextId || !siblings.includes(child.agent)) continue;
      copies.set(`${child.agent} ${child.contextId}`, { agent: child.agent, contextId: child.contextId });
    }
  }
  for (const copy of copies.values()) {
    await connect(host, copy.agent, { caller }).call("EraseContext", { contextId: copy.contextId });
  }
  // A task that has arrived meanwhile stays.
  const erased = logs.store.inContext(contextId).filter(({ n }) => n <= (rows.at(-1)?.n ?? 0));
  for (const row of erased) logs.store.delete(row);
  return erased.length;
}
