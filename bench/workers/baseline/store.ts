import { type ListTasksRequest, type ListTasksResponse, Task } from "@a2a-js/sdk";
import type { TaskStore } from "@a2a-js/sdk/server";

/** One row for each task. It has no index beyond the key, since each would slow every write. */
export class SqlTaskStore implements TaskStore {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
    sql.exec("CREATE TABLE IF NOT EXISTS tasks (id TEXT PRIMARY KEY, json TEXT NOT NULL)");
  }

  async save(task: Task): Promise<void> {
    this.#sql.exec("INSERT OR REPLACE INTO tasks VALUES (?, ?)", task.id, JSON.stringify(Task.toJSON(task)));
  }

  async load(id: string): Promise<Task | undefined> {
    return this.#tasks("SELECT json FROM tasks WHERE id = ?", id)[0];
  }

  /** Last written first, without filters. */
  async list({ pageSize = 50, pageToken }: ListTasksRequest): Promise<ListTasksResponse> {
    const offset = Number(pageToken) || 0;
    const tasks = this.#tasks(
      "SELECT json FROM tasks ORDER BY rowid DESC LIMIT ? OFFSET ?",
      pageSize,
      offset,
    );
    const totalSize = this.#sql.exec<{ n: number }>("SELECT count(*) AS n FROM tasks").one().n;
    const nextPageToken = offset + pageSize < totalSize ? String(offset + pageSize) : "";
    return { tasks: tasks.map((task) => ({ ...task, artifacts: [] })), nextPageToken, pageSize, totalSize };
  }

  #tasks(query: string, ...values: unknown[]): Task[] {
    const rows = this.#sql.exec<{ json: string }>(query, ...values).toArray();
    return rows.map(({ json }) => Task.fromJSON(JSON.parse(json)));
  }
}
