import { lineSplitter } from "../core/lines.ts";
import type { Entry } from "../protocol/entries.ts";
import { TASK_STATES, type TaskState } from "../protocol/types.ts";
import { slices } from "./schema.ts";

/** The value of `wake` for a task that should be in memory: after a restart it is due at once. */
export const RUNNING = 0;

export type TaskRow = {
  n: number;
  id: string;
  context: string;
  state: number;
  updated: number;
  size: number;
  wake: number | null;
};

/** A task's log takes the positions from `n * ROWS_PER_TASK`, so new tasks only ever append to the table. */
const ROWS_PER_TASK = 2 ** 24;

/** The tasks of the context that is bound first: the one that began it, and the rest by their index. */
export const TASKS_IN_CONTEXT = `(
  SELECT * FROM tasks WHERE id = 't' || substr(?1, 2) AND +context = ?1 UNION ALL
  SELECT * FROM tasks INDEXED BY tasks_context WHERE context = ?1 AND substr(context, 2) != substr(id, 2)
)`;

/** Asking SQLite for the size takes three queries, so it is asked again only after this much is written. */
const SIZE_SLACK = 64_000;

export function stateCode(state: TaskState): number {
  return TASK_STATES.indexOf(state);
}

/** The rows of one shard's tasks and their logs. */
export class TaskStore {
  readonly sql: SqlStorage;
  /** Counted when first needed and then kept up, because a stored count would bill a row for each change. */
  readonly #counts = new Map<number, number>();
  #last?: number;
  #bytes = 0;
  #written = Infinity;

  constructor(sql: SqlStorage) {
    this.sql = sql;
  }

  get bytes(): number {
    if (this.#written > SIZE_SLACK) [this.#bytes, this.#written] = [this.sql.databaseSize, 0];
    return this.#bytes;
  }

  find(id: string): TaskRow | undefined {
    return this.sql.exec<TaskRow>("SELECT * FROM tasks WHERE id = ?", id).toArray()[0];
  }

  /** The newest `last` tasks of a context that came before task number `before`, oldest first. */
  inContext(context: string, last = -1, before = Number.MAX_SAFE_INTEGER): TaskRow[] {
    const query = `SELECT * FROM ${TASKS_IN_CONTEXT} WHERE n < ? ORDER BY n DESC LIMIT ?`;
    return this.sql.exec<TaskRow>(query, context, before, last).toArray().reverse();
  }

  askingIn(context: string): TaskRow[] {
    const query = `SELECT * FROM ${TASKS_IN_CONTEXT} WHERE state = ? ORDER BY n`;
    return this.sql.exec<TaskRow>(query, context, stateCode("TASK_STATE_INPUT_REQUIRED")).toArray();
  }

  /** By `wake`, then in order of arrival. */
  due(from: number, to: number, limit = -1): TaskRow[] {
    const query = "SELECT * FROM tasks WHERE wake BETWEEN ? AND ? ORDER BY wake, n LIMIT ?";
    return this.sql.exec<TaskRow>(query, from, to, limit).toArray();
  }

  count(states: readonly TaskState[]): number {
    let total = 0;
    for (const state of states) {
      const code = stateCode(state);
      const query = "SELECT count(*) count FROM tasks WHERE state = ?";
      const count = this.#counts.get(code) ?? this.sql.exec<{ count: number }>(query, code).one().count;
      this.#counts.set(code, count);
      total += count;
    }
    return total;
  }

  insert(row: Omit<TaskRow, "n">): TaskRow {
    const { id, context, state, updated, size, wake } = row;
    this.#last ??= this.sql.exec<{ n: number }>("SELECT ifnull(max(n), 0) n FROM tasks").one().n;
    const n = ++this.#last;
    this.sql.exec(
      "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?)",
      n,
      id,
      context,
      state,
      updated,
      size,
      wake,
    );
    this.#tally(state, 1);
    return { n, ...row };
  }

  /** Every index that an UPDATE names is billed, so it names only what changed. */
  update(old: TaskRow, { state, updated, size, wake }: Omit<TaskRow, "n">): TaskRow {
    const changes: Partial<TaskRow> = {};
    if (state !== old.state || updated !== old.updated) Object.assign(changes, { state, updated });
    if (wake !== old.wake) changes.wake = wake;
    if (Object.keys(changes).length > 0 || size > old.size * 2 + 65_536) changes.size = size;
    const columns = Object.keys(changes).map((column) => `${column} = ?`);
    if (columns.length === 0) return old;
    this.sql.exec(`UPDATE tasks SET ${columns.join()} WHERE n = ?`, ...Object.values(changes), old.n);
    this.#tally(old.state, -1);
    this.#tally(state, 1);
    return { ...old, ...changes };
  }

  /** Adds lines after the `rows` that the log has, and gives its new number of rows. */
  appendLog(n: number, rows: number, lines: string): number {
    this.#written += lines.length;
    let position = n * ROWS_PER_TASK + rows;
    for (const text of slices(lines)) this.sql.exec("INSERT INTO log VALUES (?, ?)", position++, text);
    return position - n * ROWS_PER_TASK;
  }

  readLog(n: number): { entries: Entry[]; rows: number; size: number } {
    const query = "SELECT text FROM log WHERE position >= ? AND position < ? ORDER BY position";
    const log = { entries: [] as Entry[], rows: 0, size: 0 };
    const split = lineSplitter();
    for (const { text } of this.sql.exec<{ text: string }>(query, ...positions(n))) {
      for (const line of split(text)) log.entries.push(JSON.parse(line));
      log.rows++;
      log.size += text.length;
    }
    return log;
  }

  delete(row: TaskRow): void {
    this.sql.exec("DELETE FROM log WHERE position >= ? AND position < ?", ...positions(row.n));
    this.sql.exec("DELETE FROM outbox WHERE task = ?", row.id);
    this.sql.exec("DELETE FROM tasks WHERE n = ?", row.n);
    this.#tally(row.state, -1);
    this.#written = Infinity;
    if (this.inContext(row.context, 1).length === 0) {
      this.sql.exec("DELETE FROM memory WHERE context = ?", row.context);
    }
  }

  recall<T>(context: string, key: string): T | undefined {
    const query = "SELECT text FROM memory WHERE context = ? AND key = ? ORDER BY slice";
    const rows = this.sql.exec<{ text: string }>(query, context, key).toArray();
    return rows.length === 0 ? undefined : JSON.parse(rows.map((row) => row.text).join(""));
  }

  remember(context: string, key: string, value: unknown): void {
    const json = JSON.stringify(value) ?? "";
    this.sql.exec("DELETE FROM memory WHERE context = ? AND key = ?", context, key);
    this.#written += json.length;
    let slice = 0;
    for (const text of slices(json)) {
      this.sql.exec("INSERT INTO memory VALUES (?, ?, ?, ?)", context, key, slice++, text);
    }
  }

  #tally(state: number, change: number): void {
    const count = this.#counts.get(state);
    if (count !== undefined) this.#counts.set(state, count + change);
  }
}

function positions(n: number): [number, number] {
  return [n * ROWS_PER_TASK, (n + 1) * ROWS_PER_TASK];
}
