// Replays a task's log under the code at hand, to see whether it fits. No step runs and nothing is stored.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Env } from "../../base/core/env.ts";
import type { Rehearsal } from "../../base/protocol/operations.ts";
import type { Host, Scope } from "../run/scope.ts";
import { Ticks } from "../run/ticks.ts";
import type { TaskLog } from "../tasks/log.ts";
import type { TaskRecord } from "../tasks/record.ts";
import { Run } from "./run.ts";

/** Called if the rehearsed code does I/O, which it may do only inside steps. */
const onIo = new AsyncLocalStorage<(what: string) => never>();
let isFetchGuarded = false;

function guardFetch(): void {
  if (isFetchGuarded) return;
  isFetchGuarded = true;
  const unguarded = globalThis.fetch;
  globalThis.fetch = async (...request) => onIo.getStore()?.("fetch") ?? unguarded(...request);
}

/** The same settings, with bindings that can be looked at and not called. */
function withoutBindings(env: Env, refuse: (what: string) => never): Env {
  const entries = Object.entries(env).map(([name, value]) => {
    const isData =
      typeof value !== "object" ||
      value === null ||
      Array.isArray(value) ||
      Object.getPrototypeOf(value) === Object.prototype;
    const get = (binding: object, key: PropertyKey) =>
      typeof Reflect.get(binding, key) === "function"
        ? () => refuse(`${name}.${String(key)}`)
        : Reflect.get(binding, key);
    return [name, isData ? value : new Proxy(value, { get })];
  });
  return Object.fromEntries(entries);
}

export function rehearse(
  { agent, env }: Pick<Host, "agent" | "env">,
  record: TaskRecord,
  earlierTasks: Scope["earlierTasks"],
): Promise<Rehearsal> {
  if (record.journal.script.length === 0) return Promise.resolve({ verdict: "fits" });
  const { promise, resolve } = Promise.withResolvers<Rehearsal>();
  const stop = (rehearsal: Rehearsal) => {
    run.close();
    resolve(rehearsal);
  };
  const fits = () => stop({ verdict: "fits" });
  const refuse = (what: string) => {
    const message = `The code calls ${what} outside a step, and every replay would call it again.`;
    stop({ verdict: "has-effects", message });
    throw new Error(message);
  };
  // The run is closed before it could use storage, budgets or its log for more than reading.
  const host = { agent, env: withoutBindings(env, refuse) } as Host;
  const run: Run = new Run(host, { record, id: record.created.id } as TaskLog, {
    earlierTasks,
    ticks: new Ticks(),
    hasRoom: () => true,
    isAlone: () => true,
    finish: fits,
    park: fits,
    onCaughtUp: fits,
    hold: (held) => stop({ verdict: "held", ...held }),
    replaceApproval: (_, { name }) =>
      stop({
        verdict: "asks-again",
        message: `An approval has changed to ${JSON.stringify(name)}.`,
      }),
  });
  guardFetch();
  void onIo.run(refuse, () => run.start());
  return promise;
}
