// The least that a read can cost: a Worker that calls one Durable Object, which answers with one stored row.
// It checks no key and no parameter.
import { DurableObject } from "cloudflare:workers";

export class Tasks extends DurableObject {
  readonly #sql = this.ctx.storage.sql;

  put(id: string, json: string): void {
    this.#sql.exec("CREATE TABLE IF NOT EXISTS tasks (id TEXT PRIMARY KEY, json TEXT NOT NULL)");
    this.#sql.exec("INSERT INTO tasks VALUES (?, ?)", id, json);
  }

  read(id: string): string {
    return this.#sql.exec<{ json: string }>("SELECT json FROM tasks WHERE id = ?", id).one().json;
  }
}

/** `GetTask`, and `PutTask`, whose parameters are the task to keep. */
export default {
  async fetch(request: Request, env: { TASKS: DurableObjectNamespace<Tasks> }) {
    const { id, method, params } = await request.json<{
      id: number;
      method: string;
      params: { id: string };
    }>();
    const tasks = env.TASKS.getByName("main");
    if (method === "PutTask") await tasks.put(params.id, JSON.stringify(params));
    return new Response(`{"jsonrpc":"2.0","id":${id},"result":${await tasks.read(params.id)}}`, {
      headers: { "content-type": "application/json" },
    });
  },
};
