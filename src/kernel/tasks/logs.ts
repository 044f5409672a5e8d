import { FlotillaError } from "../../base/core/errors.ts";
import { SECOND } from "../../base/core/time.ts";
import type { Created, Entry } from "../../base/protocol/entries.ts";
import { type LogHooks, TaskLog } from "./log.ts";
import { TaskRecord } from "./record.ts";
import type { TaskRow, TaskStore } from "./store.ts";
import { TaskSize } from "./task-size.ts";

const FLUSH_MS = 2 * SECOND;

/** The same for another caller's task as for one that never existed. */
export function taskNotFound(id: string): FlotillaError {
  return new FlotillaError(
    "task_not_found",
    `There is no task ${JSON.stringify(id)}.`,
    "Check the id, and use the key that created the task.",
  );
}

/**
 * A shard's task logs. One stays in memory while it is pinned. Any other is only lent: once the code that has
 * it yields, it is committed and takes no more entries, so two copies of a log can never both be written.
 */
export class TaskLogs {
  readonly store: TaskStore;
  readonly #hooks: LogHooks;
  readonly #onDelete: (row: TaskRow) => void;
  readonly #pinned = new Map<string, TaskLog>();
  readonly #lent = new Map<string, TaskLog>();
  readonly #dirty = new Set<TaskLog>();
  #flush?: ReturnType<typeof setTimeout>;

  constructor(store: TaskStore, hooks: LogHooks & { onDelete(row: TaskRow): void }) {
    this.store = store;
    this.#onDelete = hooks.onDelete;
    this.#hooks = {
      onBroken: hooks.onBroken,
      onAppend: (log, entry) => {
        this.#dirty.add(log);
        this.#flush ??= setTimeout(() => this.commitAll(), FLUSH_MS);
        hooks.onAppend(log, entry);
      },
      onCommit: (log, news) => {
        this.#dirty.delete(log);
        // A pending timer would keep the object awake, and billed.
        if (this.#dirty.size === 0 && this.#flush) {
          clearTimeout(this.#flush);
          this.#flush = undefined;
        }
        hooks.onCommit(log, news);
      },
    };
  }

  create(created: Created): TaskLog {
    const log = new TaskLog(this.store, this.#hooks, new TaskRecord(created, Date.now()));
    log.append(created);
    return this.#lend(log);
  }

  find(id: string): TaskLog | undefined {
    const loaded = this.#pinned.get(id) ?? this.#lent.get(id);
    const row = loaded ? undefined : this.store.find(id);
    if (!row) return loaded;
    const { entries, rows, size } = this.store.readLog(row.n);
    return this.#lend(
      new TaskLog(this.store, this.#hooks, TaskRecord.from(entries), {
        row,
        rows,
        size: new TaskSize(size, entries),
      }),
    );
  }

  /** For a task that is only read, this costs less than `find`. */
  recordOf(id: string): TaskRecord | undefined {
    const loaded = this.#pinned.get(id) ?? this.#lent.get(id);
    const stored = loaded ? undefined : this.store.logOf(id);
    return stored ? TaskRecord.from(stored.entries) : loaded?.record;
  }

  open(id: string): TaskLog {
    const log = this.find(id);
    if (!log) throw taskNotFound(id);
    return log;
  }

  /** The task's row, once all of its log is in the store. */
  stored(id: string): TaskRow | undefined {
    (this.#pinned.get(id) ?? this.#lent.get(id))?.commit();
    return this.store.find(id);
  }

  /** As they are stored, so an entry's index never changes. Empty if there is no such task. */
  entries(id: string): Entry[] {
    const row = this.stored(id);
    return row ? this.store.readLog(row.n).entries : [];
  }

  /** The index that the task's next entry will have. */
  countEntries(log: TaskLog): number {
    log.commit();
    return this.store.countEntries(log.n as number);
  }

  /** Tasks that have been accepted and are not yet in the store's counts. */
  get unstored(): number {
    return this.#dirty.values().reduce((count, log) => count + (log.n === undefined ? 1 : 0), 0);
  }

  pinned(id: string): TaskLog | undefined {
    return this.#pinned.get(id);
  }

  pin(log: TaskLog): void {
    this.#pinned.set(log.id, log);
  }

  release(log: TaskLog): void {
    log.commit();
    this.#pinned.delete(log.id);
    this.#lend(log);
  }

  commitAll(): void {
    for (const log of this.#dirty) log.commit();
  }

  delete(row: TaskRow): void {
    this.#lent.get(row.id)?.close();
    this.#lent.delete(row.id);
    this.store.delete(row);
    this.#onDelete(row);
  }

  #lend(log: TaskLog): TaskLog {
    if (this.#lent.size === 0) queueMicrotask(() => this.#takeBack());
    this.#lent.set(log.id, log);
    return log;
  }

  #takeBack(): void {
    const lent = [...this.#lent.values()];
    this.#lent.clear();
    for (const log of lent) if (!this.#pinned.has(log.id)) log.close();
  }
}
