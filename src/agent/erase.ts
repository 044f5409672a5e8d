import { FlotillaError } from "../core/errors.ts";
import type { Caller } from "../protocol/caller.ts";
import type { Params } from "../protocol/operations.ts";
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

/** Deletes conversations, and first what they left with siblings, since only their logs say where that is. */
export async function eraseContexts(
  host: Host,
  caller: Caller,
  { contextIds, above = [] }: Params<"EraseContexts">,
): Promise<number> {
  const { logs, agent } = host;
  const siblings = delegateNames(host).filter((name) => !isOutside(host, name));
  const rows = contextIds.flatMap((contextId) => endedTasks(host, contextId));
  const seen = new Set([...above, ...contextIds.map((contextId) => `${agent.name} ${contextId}`)]);
  const children = rows
    .flatMap(({ id }) => [...logs.open(id).record.journal.children.values()].map(({ child }) => child))
    .filter((child) => siblings.includes(child.agent) && !seen.has(`${child.agent} ${child.contextId}`));
  // One call for each sibling, as a request may make only so many.
  for (const [name, ofSibling] of Map.groupBy(children, (child) => child.agent)) {
    const copies = new Set(ofSibling.flatMap((child) => child.contextId ?? []));
    await connect(host, name, { caller }).call("EraseContexts", {
      contextIds: [...copies],
      above: [...seen],
    });
  }
  // Another erasure may have come first, and a task that has arrived meanwhile stays.
  const erased = rows.filter(({ id, n }) => logs.store.find(id)?.n === n);
  for (const row of erased) logs.store.delete(row);
  return erased.length;
}
