// Counts the bytes of text that an agent's queries read from its logs.
import { Buffer } from "node:buffer";
import type { defineAgent } from "flotilla";

type Agent = ReturnType<typeof defineAgent>;

let bytes = 0;

/** A cursor can be read only once, so each query is run a second time to be measured. */
function countIn(sql: SqlStorage): void {
  const exec = sql.exec.bind(sql);
  const value = (query: string, ...values: unknown[]) => {
    const rows = /^SELECT .* FROM log\b/s.test(query) ? exec(query, ...values).raw() : [];
    for (const row of rows) bytes += Buffer.byteLength(row.join(""));
    return exec(query, ...values);
  };
  Object.defineProperty(sql, "exec", { value, configurable: true, writable: true });
}

/** The Worker serves the count so far at `/bytes-read`. Locally it shares its module state with its objects. */
export function countingReads({ worker, Tasks, Fleet }: Agent): Agent {
  return {
    Fleet,
    worker: {
      fetch: (request, env, ctx) =>
        request.url.endsWith("/bytes-read")
          ? Response.json(bytes)
          : (worker.fetch?.(request, env, ctx) as Promise<Response>),
    },
    Tasks: class extends Tasks {
      constructor(...[ctx, env]: ConstructorParameters<Agent["Tasks"]>) {
        countIn(ctx.storage.sql);
        super(ctx, env);
      }
    },
  };
}
