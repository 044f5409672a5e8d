// The least that durable steps cost on workerd: two objects, as an agent has, and one row and one `fetch` for each
// step. It checks no key, deduplicates nothing and resumes nothing.
import { DurableObject } from "cloudflare:workers";

interface Job {
  count: number;
  url: string;
}

export class Tasks extends DurableObject {
  constructor(ctx: DurableObjectState, env: Cloudflare.Env) {
    super(ctx, env);
    ctx.storage.sql.exec("CREATE TABLE IF NOT EXISTS log (text TEXT)");
  }

  async steps({ count, url }: Job): Promise<string> {
    const task = crypto.randomUUID();
    const write = (text: string) => this.ctx.storage.sql.exec("INSERT INTO log VALUES (?)", text);
    for (let step = 0; step < count; step++) {
      const body = JSON.stringify({ task, step });
      write(body);
      const headers = { "content-type": "application/json", "idempotency-key": `${task} ${step}` };
      const response = await fetch(url, { method: "POST", headers, body });
      await response.body?.cancel();
      if (!response.ok) throw new Error(`Step ${step} was answered with ${response.status}.`);
    }
    write(task);
    return `${count} steps done`;
  }
}

let requests = 0;

export default {
  async fetch(request: Request, env: { TASKS: DurableObjectNamespace<Tasks> }) {
    const job = await request.json<Job>();
    return Response.json(await env.TASKS.getByName(String(requests++ % 2)).steps(job));
  },
};
