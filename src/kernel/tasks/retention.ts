import { DAY, HOUR } from "../../base/core/time.ts";
import { isTerminal, OPEN_STATES, TASK_STATES } from "../../base/protocol/types.ts";
import type { TaskLogs } from "./logs.ts";
import { stateCode, type TaskRow } from "./store.ts";

const ENDED = TASK_STATES.filter(isTerminal).map(stateCode);
const OPEN = OPEN_STATES.map(stateCode);
const BATCH = 500;
const BATCH_LENGTH = 16_000_000;

/**
 * Deletes tasks that ended more than `days` ago and owe nobody anything: no notification, and no open task
 * that may replay their conversation. Gives the time to look again.
 */
export function expireTasks(logs: TaskLogs, days: number, beforeDelete: (row: TaskRow) => void): number {
  const { store } = logs;
  const now = Date.now();
  const expired = store.sql
    .exec<TaskRow>(
      `SELECT * FROM tasks INDEXED BY tasks_state WHERE state IN (${ENDED}) AND updated <= ? AND wake IS NULL
       AND NOT EXISTS (SELECT 1 FROM outbox WHERE task = tasks.id AND due IS NOT NULL)
       AND context NOT IN (SELECT context FROM tasks WHERE state IN (${OPEN})) LIMIT ${BATCH}`,
      now - days * DAY,
    )
    .toArray();
  let length = 0;
  for (const row of expired) {
    if (length > BATCH_LENGTH) return now;
    length += row.size;
    beforeDelete(row);
    logs.delete(row);
  }
  if (expired.length === BATCH) return now;
  const query = "SELECT min(updated) oldest FROM tasks WHERE state = ?";
  const oldest = Math.min(
    ...ENDED.map((state) => store.sql.exec<{ oldest: number | null }>(query, state).one().oldest ?? Infinity),
  );
  // Waiting a little longer than the oldest needs lets one alarm take many.
  return Math.max(oldest + days * DAY, now + Math.min(days * DAY, HOUR));
}
