// Counts what Cloudflare bills for a Durable Object, from outside its class. Locally a Worker and all of
// its objects share one isolate, so module state adds them up.

export interface Reading {
  /** Rows as SQLite counts them, indexes included, and one for each write of an alarm or a key. */
  rows: number;
  /** Calls and alarms. */
  requests: number;
  /** The calls to each instance. An object that is loaded into memory again is a new one. */
  instances: { name?: string; calls: number }[];
  /** When the next alarm is due, if one is set. */
  nextAlarmInMs?: number;
}

const counts = { rows: 0, requests: 0, instances: [] as Reading["instances"] };
const alarms = new Map<string, number>();

function observe(target: object, method: string, seen: (result: unknown, ...args: unknown[]) => void): void {
  const original = Reflect.get(target, method);
  if (typeof original !== "function") throw new Error(`There is no ${method} to meter.`);
  const value = (...args: unknown[]) => {
    const result = original.apply(target, args);
    seen(result, ...args);
    return result;
  };
  Object.defineProperty(target, method, { value, configurable: true, writable: true });
}

function meterStorage({ id, storage }: DurableObjectState): void {
  // A cursor counts as it is read, which its owner does before the next await.
  observe(storage.sql, "exec", (cursor) =>
    queueMicrotask(() => {
      counts.rows += (cursor as { rowsWritten: number }).rowsWritten;
    }),
  );
  observe(storage, "setAlarm", (_, time) => {
    counts.rows++;
    alarms.set(String(id), Number(time));
  });
  observe(storage, "deleteAlarm", () => {
    counts.rows++;
    alarms.delete(String(id));
  });
  for (const store of [storage, storage.kv]) {
    for (const method of ["put", "delete"]) {
      observe(store, method, (_, keys) => {
        counts.rows += typeof keys === "string" ? 1 : Object.keys(keys as object).length;
      });
    }
  }
}

interface Handlers {
  fetch(request: Request): Response | Promise<Response>;
  call?(json: string): unknown;
  alarm(info?: AlarmInvocationInfo): void | Promise<void>;
}

type ObjectClass = new (ctx: DurableObjectState, env: never) => Handlers;

export function metered(base: unknown): ObjectClass {
  return class extends (base as ObjectClass) {
    readonly #id: string;
    readonly #instance: Reading["instances"][number];

    constructor(ctx: DurableObjectState, env: never) {
      meterStorage(ctx);
      super(ctx, env);
      this.#id = String(ctx.id);
      this.#instance = { name: ctx.id.name, calls: 0 };
      counts.instances.push(this.#instance);
    }

    override fetch(request: Request) {
      // Flotilla's `fetch` leads to its `call`, which counts it.
      if (!super.call) this.#count();
      return super.fetch(request);
    }

    override call(json: string) {
      this.#count();
      return super.call?.(json);
    }

    #count(): void {
      counts.requests++;
      this.#instance.calls++;
    }

    override alarm(info?: AlarmInvocationInfo) {
      counts.requests++;
      alarms.delete(this.#id);
      return super.alarm(info);
    }
  };
}

/** Serves the `Reading` at `/meter`. */
export function withMeter<Env>(worker: ExportedHandler<Env>): ExportedHandler<Env> {
  return {
    fetch(request, env, ctx) {
      if (!request.url.endsWith("/meter")) return worker.fetch?.(request, env, ctx) as Promise<Response>;
      const nextAlarmInMs = alarms.size > 0 ? Math.min(...alarms.values()) - Date.now() : undefined;
      return Response.json({ ...counts, nextAlarmInMs } satisfies Reading);
    },
  };
}
