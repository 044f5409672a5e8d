// Local workerd forgives what production does not. These wrappers hold an agent to production's limits,
// and bring the faults that production has: a Queue that drops and repeats, and objects that vanish.
const ROW_BYTES = 2_000_000;
const QUEUE_MESSAGE_BYTES = 128_000 - 100;
const QUEUE_BATCH_BYTES = 256_000;

const bytes = (value) =>
  new TextEncoder().encode(typeof value === "string" ? value : JSON.stringify(value)).length;

function violation(what) {
  console.error(`PRODUCTION LIMIT: ${what}`);
  throw new Error(what);
}

function overlay(target, overrides) {
  return new Proxy(target, {
    get(_, key) {
      const value = key in overrides ? overrides[key] : target[key];
      return typeof value === "function" && !(key in overrides) ? value.bind(target) : value;
    },
  });
}

// In production the clock stands still between I/O. Here it does so until the running code yields.
const realNow = Date.now;
let frozenAt;

function frozenNow() {
  if (frozenAt === undefined) {
    frozenAt = realNow();
    queueMicrotask(() => {
      frozenAt = undefined;
    });
  }
  return frozenAt;
}

/** `invocation.alarmAt` is the time of the alarm that is running. One set for that time merges with it. */
function strictState(ctx, invocation) {
  const setAlarm = async (time) => time === invocation.alarmAt || ctx.storage.setAlarm(time);
  const exec = (query, ...values) => {
    if (values.length > 100) violation("over 100 bound parameters");
    if (bytes(query) > 100_000) violation("a statement over 100 KB");
    if (values.reduce((sum, value) => sum + bytes(value ?? ""), 0) > ROW_BYTES) violation("a row over 2 MB");
    return ctx.storage.sql.exec(query, ...values);
  };
  return overlay(ctx, {
    storage: overlay(ctx.storage, { setAlarm, sql: overlay(ctx.storage.sql, { exec }) }),
  });
}

/** mulberry32 */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

let random;

function strictQueue(env) {
  random ??= seeded(Number(env.SEED ?? 1));
  const faultRate = Number(env.QUEUE_FAULTS ?? 0);
  const sendBatch = async (messages) => {
    if (messages.length > 100 || bytes(messages) > QUEUE_BATCH_BYTES) violation("a Queue batch too large");
    if (messages.some(({ body }) => bytes(body) > QUEUE_MESSAGE_BYTES))
      violation("a Queue message too large");
    if (env.LOG_QUEUE) console.log(`QUEUE ${JSON.stringify(messages)}`);
    const sent = messages.flatMap((message) => {
      if (random() >= faultRate) return [message];
      const fault = env.QUEUE_FAULTS === "1" ? 0 : Math.floor(random() * 3);
      return [[], [message, message], [{ ...message, delaySeconds: 1 }]][fault];
    });
    for (let start = 0; start < sent.length; start += 100)
      await env.PUSH.sendBatch(sent.slice(start, start + 100));
  };
  return { sendBatch, send: (body) => sendBatch([{ body }]) };
}

/** Once `FAIL_STUBS` is set, every other stub throws as a restarting object's does, and stays broken. */
let stubs = 0;

function brittleObjects(env) {
  return {
    getByName(name) {
      if (++stubs % 2 === 0) return env.TASKS.getByName(name);
      const fail = () => Promise.reject(Object.assign(new Error("reset"), JSON.parse(env.FAIL_STUBS)));
      return { fetch: fail, call: fail };
    },
  };
}

/** Lets through `CALLS_PER_INVOCATION` calls to siblings, as one request may make only so many. */
function limitedSiblings(env, invocation) {
  const limited = Object.keys(env)
    .filter((key) => key.startsWith("AGENT_"))
    .map((key) => {
      const fetch = (...request) =>
        ++invocation.calls > Number(env.CALLS_PER_INVOCATION)
          ? Promise.reject(new Error("Subrequest depth limit exceeded."))
          : env[key].fetch(...request);
      return [key, { fetch }];
    });
  return Object.fromEntries(limited);
}

export function inProduction(agent) {
  Date.now = frozenNow;
  class Tasks extends agent.Tasks {
    #invocation = { calls: 0 };
    #state;

    constructor(ctx, env) {
      super(ctx, env);
      this.#state = ctx;
      this.ctx = strictState(ctx, this.#invocation);
      this.env = {
        ...env,
        PUSH: strictQueue(env),
        ...(env.CALLS_PER_INVOCATION && limitedSiblings(env, this.#invocation)),
      };
    }

    async fetch(request) {
      if (request.url.endsWith("/abort")) this.#state.abort("evicted by a test");
      if (request.url.endsWith("/format")) {
        this.#state.storage.kv.put("format", await request.json());
        return new Response();
      }
      if (request.url.endsWith("/sql")) {
        const [query, ...values] = await request.json();
        return Response.json(this.#state.storage.sql.exec(query, ...values).toArray());
      }
      this.#invocation.calls = 0;
      return super.fetch(request);
    }

    call(json) {
      this.#invocation.calls = 0;
      return super.call(json);
    }

    alarm() {
      this.#invocation.calls = 0;
      this.#invocation.alarmAt = Date.now();
      return super.alarm().finally(() => {
        this.#invocation.alarmAt = undefined;
      });
    }
  }

  const worker = {
    async fetch(request, env, ctx) {
      const [, object, action] = /\/lab\/(.+)\/(abort|sql|format|raw)$/.exec(request.url) ?? [];
      if (!object)
        return agent.worker.fetch(
          request,
          env.FAIL_STUBS ? { ...env, TASKS: brittleObjects(env) } : env,
          ctx,
        );
      const init = { method: "POST", body: await request.text() };
      const response = env.TASKS.getByName(object).fetch(`https://object/${action}`, init);
      return action === "abort" ? response.catch(() => new Response()) : response;
    },
  };
  return { worker, Tasks, Fleet: agent.Fleet };
}
