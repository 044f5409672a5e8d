// Looks an operation up in the table, on the Worker's side and on the shard's.
import type { Env } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { type Call, toAnswer, type WireAnswer, WireClient } from "../../base/fleet/wire.ts";
import type { CallContext } from "../../base/protocol/operations.ts";
import { serialize } from "../../kernel/tasks/large-values.ts";
import { taskNotFound } from "../../kernel/tasks/logs.ts";
import type { Agent } from "./definition.ts";
import { OPERATIONS } from "./operations.ts";
import { Router } from "./router.ts";
import type { Shard } from "./shard.ts";
import type { Performed, Routed } from "./table.ts";

/** A call comes off the wire, so here its name and parameters are taken on trust. */
function operationNamed(name: string): Routed<never, unknown> & Partial<Performed<never, unknown>> {
  if (Object.hasOwn(OPERATIONS, name)) return Reflect.get(OPERATIONS, name);
  const problem = `This agent does not know ${name}; it may be in the middle of a deploy.`;
  throw new FlotillaError("unavailable", problem, "Send the request again.", { retryable: true });
}

function taskNamedIn(params: unknown): string | undefined {
  const { taskId, id } = params as { taskId?: string; id?: string };
  return taskId ?? id;
}

function isAnswer(result: unknown): result is WireAnswer {
  return typeof result === "string" || result instanceof Response;
}

export async function route(agent: Agent, env: Env, { name, params, context }: Call): Promise<WireAnswer> {
  const router = new Router(agent, env, context);
  const operation = operationNamed(name);
  if (!operation.route) return router.toTask(taskNamedIn(params) ?? "", name as never, params as never);
  const result = await operation.route(router, params as never);
  if (isAnswer(result)) return result;
  const json = JSON.stringify(result);
  return toAnswer({ length: json.length, pieces: [json] });
}

export function ownClient(agent: Agent, env: Env, context: CallContext): WireClient {
  return new WireClient((name, params) => route(agent, env, { name, params, context }));
}

/** For an object that has never stored anything. Nothing, if the call is to make a shard of it. */
export function answerIfBlank({ name, params }: Call): string | undefined {
  const { creates, blank } = operationNamed(name);
  if (!creates && !blank) throw taskNotFound(taskNamedIn(params) ?? "");
  return creates ? undefined : JSON.stringify(blank);
}

/** Whatever an answer may show is committed before it leaves, so no operation has to see to that. */
export function perform(shard: Shard, { name, params, context }: Call): WireAnswer | Promise<WireAnswer> {
  const { run, upkeep } = operationNamed(name);
  const { logs } = shard.host;
  const taskId = taskNamedIn(params);
  if (!upkeep && !context.staff) shard.requests.take();
  if (taskId === undefined) logs.commitAll();
  const send = (result: unknown) => {
    if (taskId !== undefined) logs.pinned(taskId)?.commitUnlessChunks();
    if (result instanceof Response) return result;
    return toAnswer(logs.store.large.expand(typeof result === "string" ? result : serialize(result ?? {})));
  };
  const result = run?.(shard, params as never, context);
  // A task's parts are shared with its record, so what is ready now is serialised now.
  return result instanceof Promise ? result.then(send) : send(result);
}
