import { lineSplitter } from "../../base/core/lines.ts";
import type { Created, Entry } from "../../base/protocol/entries.ts";
import { isInterrupted, OPEN_STATES, TASK_STATES, type TaskState } from "../../base/protocol/types.ts";
import { LargeValues } from "./large-values.ts";
import { LogReader } from "./log-reader.ts";
import { MemoryStore } from "./memory.ts";
import { foldPolls, isPollEntry } from "./polls.ts";
import { slices } from "./schema.ts";
import { upgrade } from "./upgrade.ts";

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
  blocked: string | null;
};

export type StoredLog = { n: number; entries: Entry[]; rows: number; size: number };

/** A task's log takes the positions from `n * ROWS_PER_TASK`, so new tasks only ever append to the table. */
const ROWS_PER_TASK = 2 ** 24;

const LOG_OF_TASK = `SELECT position, text FROM tasks CROSS JOIN log
  WHERE id = ? AND position >= n * ${ROWS_PER_TASK} AND position < (n + 1) * ${ROWS_PER_TASK} ORDER BY position`;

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

const WORKING = stateCode("TASK_STATE_WORKING");

/** The rows of one shard's tasks and their logs. */
export class TaskStore {
  readonly sql: SqlStorage;
  readonly large: LargeValues;
  readonly memory: MemoryStore;
  readonly #reader: LogReader;
  /** Counted when first needed and then kept up, because a stored count would bill a row for each change. */
  readonly #counts = new Map<number, number>();
  /** When running tasks last reported progress. Writing that bills two rows, so it waits until a list needs it. */
  readonly #progressAt = new Map<number, number>();
  #last?: number;
  #bytes = 0;
  #written = Infinity;

  constructor(sql: SqlStorage) {
    const onWrite = (length: number) => {
      this.#written += length;
    };
    this.sql = sql;
    this.#reader = new LogReader(sql);
    this.large = new LargeValues(sql, onWrite);
    this.memory = new MemoryStore(sql, this.large, onWrite);
  }

  get bytes(): number {
    if (this.#written > SIZE_SLACK) [this.#bytes, this.#written] = [this.sql.databaseSize, 0];
    return this.#bytes;
  }

  /** The highest number that a task has. */
  get last(): number {
    this.#last ??= this.sql.exec<{ n: number }>("SELECT ifnull(max(n), 0) n FROM tasks").one().n;
    return this.#last;
  }

  /** The tasks that arrived after number `n`, in order. */
  after(n: number, limit: number): TaskRow[] {
    return this.sql.exec<TaskRow>("SELECT * FROM tasks WHERE n > ? ORDER BY n LIMIT ?", n, limit).toArray();
  }

  /** The number of the task that arrived `count` tasks after number `n`, or else the last one's. */
  numberAfter(n: number, count: number): number {
    const query = "SELECT n FROM tasks WHERE n > ? ORDER BY n LIMIT 1 OFFSET ?";
    return this.sql.exec<{ n: number }>(query, n, count - 1).toArray()[0]?.n ?? this.last;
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

  /** The tasks that are running or queued, in order of arrival. */
  unparked(): TaskRow[] {
    const active = OPEN_STATES.map(stateCode);
    const query = `SELECT * FROM tasks INDEXED BY tasks_wake WHERE wake = ${RUNNING} AND state IN (${active})
      UNION SELECT * FROM tasks WHERE state = ${stateCode("TASK_STATE_SUBMITTED")} ORDER BY n`;
    return this.sql.exec<TaskRow>(query).toArray();
  }

  /** Has each task that asks woken no later than `durationMs` after it asked. */
  limitQuestions(durationMs: number): void {
    const asking = TASK_STATES.filter(isInterrupted).map(stateCode);
    const query = `UPDATE tasks INDEXED BY tasks_state SET wake = updated + ?1 WHERE state IN (${asking}) AND wake > updated + ?1`;
    this.sql.exec(query, Math.ceil(durationMs));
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
    const { id, context, state, updated, size, wake, blocked } = row;
    const n = this.last + 1;
    this.#last = n;
    this.sql.exec(
      "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      ...[n, id, context, state, updated, size, wake, blocked],
    );
    this.#tally(state, 1);
    return { n, ...row };
  }

  /** Every index that an UPDATE names is billed, so it names only what changed. */
  update(old: TaskRow, { state, updated, size, wake, blocked }: Omit<TaskRow, "n">): TaskRow {
    const changes: Partial<TaskRow> = {};
    const isProgress = state === WORKING && old.state === WORKING && wake === RUNNING;
    this.#progressAt.delete(old.n);
    if (isProgress && updated !== old.updated) this.#progressAt.set(old.n, updated);
    else if (state !== old.state || updated !== old.updated) Object.assign(changes, { state, updated });
    if (wake !== old.wake) changes.wake = wake;
    if (blocked !== old.blocked) changes.blocked = blocked;
    if (Object.keys(changes).length > 0 || size > old.size * 2 + 65_536) changes.size = size;
    const columns = Object.keys(changes).map((column) => `${column} = ?`);
    if (columns.length === 0) return old;
    this.sql.exec(`UPDATE tasks SET ${columns.join()} WHERE n = ?`, ...Object.values(changes), old.n);
    this.#tally(old.state, -1);
    this.#tally(state, 1);
    return { ...old, ...changes };
  }

  /** Call before reading `updated` of tasks that may be running. */
  storeProgressTimes(): void {
    for (const [n, updated] of this.#progressAt)
      this.sql.exec("UPDATE tasks SET updated = ?1 WHERE n = ?2 AND updated != ?1", updated, n);
    this.#progressAt.clear();
  }

  /** Adds lines after the `rows` that the log has, and gives its new number of rows. */
  appendLog(n: number, rows: number, lines: string): number {
    this.#written += lines.length;
    let position = n * ROWS_PER_TASK + rows;
    for (const text of slices(lines)) this.sql.exec("INSERT INTO log VALUES (?, ?)", position++, text);
    return position - n * ROWS_PER_TASK;
  }

  /**
   * Folds the rows at a log's end that hold nothing but polls. Gives the log's new number of rows, and how many
   * characters it has lost.
   */
  foldPolls(n: number, rows: number): { rows: number; length: number } {
    const [first, end] = positions(n);
    let [kept, text] = [rows, ""];
    for (; kept > 0; kept--) {
      const row = this.sql
        .exec<{ text: string }>("SELECT text FROM log WHERE position = ?", first + kept - 1)
        .one();
      if (!isAllPolls(row.text)) break;
      text = row.text + text;
    }
    const entries = text
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const folded = foldPolls(entries);
    if (folded.length === entries.length) return { rows, length: 0 };
    const lines = folded.map((entry) => `${JSON.stringify(entry)}\n`).join("");
    this.sql.exec("DELETE FROM log WHERE position >= ? AND position < ?", first + kept, end);
    this.#reader.forget(first, kept);
    // A receiver's place is a count of entries, and must not be past the end. What was folded held no event.
    const before =
      "SELECT sum(length(text) - length(replace(text, char(10), ''))) FROM log WHERE position >= ? AND position < ?";
    const receivers = "task = (SELECT id FROM tasks WHERE n = ?)";
    this.sql.exec(
      `UPDATE outbox SET cursor = min(cursor, (${before})) WHERE ${receivers}`,
      ...positions(n),
      n,
    );
    return { rows: this.appendLog(n, kept, lines), length: text.length - lines.length };
  }

  /** An entry's large values are read only when they are asked for. */
  parse(line: string): Entry {
    const entry: Entry = JSON.parse(line);
    return entry.large ? this.large.attach(entry, entry.large) : entry;
  }

  /** The entries from `index` on, each with its own, read as they are asked for. They are not upgraded. */
  *entriesFrom(n: number, index: number): Generator<[index: number, entry: Entry]> {
    for (const [at, line] of this.#reader.lines(positions(n)[0], index)) yield [at, this.parse(line)];
  }

  countEntries(n: number): number {
    return this.#reader.count(positions(n)[0]);
  }

  readLog(n: number): StoredLog {
    const [log] = this.readLogs(n, n);
    return log ?? { n, entries: [], rows: 0, size: 0 };
  }

  /** Those of the tasks from number `first` to `last`, each read as it is asked for. */
  readLogs(first: number, last: number): Generator<StoredLog> {
    const query = "SELECT position, text FROM log WHERE position >= ? AND position < ? ORDER BY position";
    return this.#logsIn(this.sql.exec(query, positions(first)[0], positions(last)[1]));
  }

  /** In one query, where `find` and `readLog` take two. */
  logOf(id: string): StoredLog | undefined {
    const [log] = this.#logsIn(this.sql.exec(LOG_OF_TASK, id));
    return log;
  }

  *#logsIn(rows: SqlStorageCursor<Record<string, SqlStorageValue>>): Generator<StoredLog> {
    const split = lineSplitter();
    let log: StoredLog | undefined;
    for (const [position, text] of rows.raw<[number, string]>()) {
      const n = Math.floor(position / ROWS_PER_TASK);
      if (log && log.n !== n) yield log;
      if (log?.n !== n) log = { n, entries: [], rows: 0, size: 0 };
      for (const line of split(text)) log.entries.push(upgrade(this.parse(line), log.entries[0] as Created));
      log.rows++;
      log.size += text.length;
    }
    if (log) yield log;
  }

  delete(row: TaskRow): void {
    this.sql.exec("DELETE FROM log WHERE position >= ? AND position < ?", ...positions(row.n));
    this.#reader.forget(positions(row.n)[0], 0);
    this.sql.exec("DELETE FROM outbox WHERE task = ?", row.id);
    this.sql.exec("DELETE FROM tasks WHERE n = ?", row.n);
    this.#tally(row.state, -1);
    this.#written = Infinity;
    this.large.release({ context: row.context, name: row.id });
    this.memory.forget(row.context, row.id);
  }

  #tally(state: number, change: number): void {
    const count = this.#counts.get(state);
    if (count !== undefined) this.#counts.set(state, count + change);
  }
}

function positions(n: number): [number, number] {
  return [n * ROWS_PER_TASK, (n + 1) * ROWS_PER_TASK];
}

/** A row that holds only a slice of some line does not parse. */
function isAllPolls(row: string): boolean {
  try {
    return (
      row.endsWith("\n") &&
      row
        .slice(0, -1)
        .split("\n")
        .every((line) => isPollEntry(JSON.parse(line)))
    );
  } catch {
    return false;
  }
}
