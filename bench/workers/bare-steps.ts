// The least that durable steps cost on workerd: two objects, as an agent has, and one row and one `fetch` for each
// step. Concurrent tasks share a write to disk. It checks no key, and deduplicates and resumes nothing.
import { DurableObject } from "cloudflare:workers";
import { batchWaits } from "../../src/base/core/time.ts";

interface Job {
  count: number;
  url: string;
}

export class Tasks extends DurableObject {
  readonly #nextBatch = batchWaits();
  #running = 0;

  constructor(ctx: DurableObjectState, env: Cloudflare.Env) {
    super(ctx, env);
    ctx.storage.sql.exec("CREATE TABLE IF NOT EXISTS log (text TEXT)");
  }

  async steps({ count, url }: Job): Promise<string> {
    const task = crypto.randomUUID();
    this.#running++;
    for (let step = 0; step < count; step++) {
      const body = JSON.stringify({ task, step });
      await this.#write(body);
      const headers = { "content-type": "application/json", "idempotency-key": `${task} ${step}` };
      const response = await fetch(url, { method: "POST", headers, body });
      await response.body?.cancel();
      if (!response.ok) throw new Error(`Step ${step} was answered with ${response.status}.`);
    }
    await this.#write(task);
    this.#running--;
    return `${count} steps done`;
  }

  async #write(text: string): Promise<void> {
    if (this.#running > 1) await this.#nextBatch();
    this.ctx.storage.sql.exec("INSERT INTO log VALUES (?)", text);
  }
}

let requests = 0;

export default {
  async fetch(request: Request, env: { TASKS: DurableObjectNamespace<Tasks> }) {
    const job = await request.json<Job>();
    return Response.json(await env.TASKS.getByName(String(requests++ % 2)).steps(job));
  },
};
