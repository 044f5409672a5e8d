// An agent's Worker holds nothing: it finds the shard or shards that an operation concerns.
import type { Env } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { backoff, pause } from "../../base/core/time.ts";
import {
  type Callable,
  callObject,
  resultOf,
  toAnswer,
  type WireAnswer,
  WireClient,
} from "../../base/fleet/wire.ts";
import type { CallContext, Params, Result } from "../../base/protocol/operations.ts";
import type { ListTasksRequest, SendMessageRequest, Task } from "../../base/protocol/types.ts";
import { checkConfig } from "../../kernel/push/configs.ts";
import { BASE_SHARDS, contextIdFor, shardOfContext, shardOfTask, taskIdFor } from "../../kernel/tasks/ids.ts";
import { mergePages, readToken, type ShardPage } from "../../kernel/tasks/listing.ts";
import { taskNotFound } from "../../kernel/tasks/logs.ts";
import { checkMessage, newTaskId } from "./admission.ts";
import type { Agent } from "./definition.ts";
import { describe } from "./describe.ts";

const ATTEMPTS = 3;

export function objectNamed(env: Env, name: string): DurableObjectStub & Callable {
  if (env.TASKS) return (env.TASKS as DurableObjectNamespace).getByName(name) as DurableObjectStub & Callable;
  const next = "Bind the class Tasks as TASKS in its wrangler.toml.";
  throw new FlotillaError("invalid_setting", "This agent has no Durable Object.", next);
}

function wholeAnswer(result: unknown): WireAnswer {
  const json = JSON.stringify(result);
  return toAnswer({ length: json.length, pieces: [json] });
}

export function ownClient(agent: Agent, env: Env, context: CallContext): WireClient {
  const router = new Router(agent, env, context);
  return new WireClient((name, params) => router.route(name, params));
}

export class Router {
  readonly #agent: Agent;
  readonly #env: Env;
  readonly #context: CallContext;
  /** How many of the caller's shards may hold tasks. */
  readonly #shards: number;

  constructor(agent: Agent, env: Env, context: CallContext) {
    this.#agent = agent;
    this.#env = env;
    this.#context = context;
    this.#shards = Math.max(agent.shards, BASE_SHARDS);
  }

  async route(name: string, input: unknown): Promise<WireAnswer> {
    const params = input as never;
    switch (name) {
      case "SendMessage":
      case "SendStreamingMessage":
        return this.#send(name, params);
      case "DescribeAgent":
        return JSON.stringify(await describe(this.#agent, this.#env));
      case "ListTasks":
        return wholeAnswer(await this.#list(params));
      case "GetSpans":
        return JSON.stringify({ spans: await this.#byIds(name, params) });
      case "ListDeadLetters":
        return JSON.stringify({ deadLetters: (await this.#everywhere<unknown[]>(name)).flat() });
      case "GetLoad": {
        const loads = await this.#everywhere<Result<"GetLoad">>(name);
        const sum = (key: keyof Result<"GetLoad">) => loads.reduce((total, load) => total + load[key], 0);
        return JSON.stringify({ active: sum("active"), waiting: sum("waiting"), total: sum("total") });
      }
      case "EraseContexts": {
        const request: Params<"EraseContexts"> = params;
        const all = [
          ...request.contextIds,
          ...(request.messageIds ?? []).flatMap((id) => this.#contextsOf(id)),
        ];
        const answers = await this.#split<Result<"EraseContexts">>(
          name,
          all,
          shardOfContext,
          (contextIds) => ({
            ...request,
            contextIds,
          }),
        );
        const sum = (key: "erased" | "pending") =>
          answers.reduce((total, each) => total + (each[key] ?? 0), 0);
        return JSON.stringify({ erased: sum("erased"), pending: sum("pending") || undefined });
      }
      case "ConfirmErasure":
        return this.#post(shardOfContext((params as Params<"ConfirmErasure">).copy.context), name, params);
      case "CancelMessage": {
        const id = newTaskId(this.#agent, this.#context, params);
        return this.#toTask(id, "CancelTask", { id });
      }
      default: {
        if (name === "CreateTaskPushNotificationConfig") checkConfig(params, this.#env);
        const { taskId, id } = input as { taskId?: string; id?: string };
        return this.#toTask(taskId ?? id ?? "", name, params);
      }
    }
  }

  /** In the order of `ids`. Those that do not exist are left out. */
  async readTasks(ids: string[], options: Pick<ListTasksRequest, "historyLength" | "includeArtifacts"> = {}) {
    const tasks = await this.#byIds<Task>("ReadTasks", { ids, ...options });
    const byId = new Map(tasks.map((task) => [task.id, task]));
    return ids.flatMap((id) => byId.get(id) ?? []);
  }

  async #send(name: string, request: SendMessageRequest): Promise<WireAnswer> {
    await checkMessage(this.#agent, this.#env, request);
    const { message } = request;
    if (message.taskId) return this.#toTask(message.taskId, name, { id: message.taskId, request });
    if (message.contextId && this.#shardOf(message.contextId) === undefined) {
      const problem = `contextId ${message.contextId} has the form of this agent's own, but is not one.`;
      throw new FlotillaError("invalid_params", problem, "Leave it out, or choose another.");
    }
    const id = newTaskId(this.#agent, this.#context, message);
    return this.#toTask(id, name, { id, request });
  }

  async #list(request: ListTasksRequest): Promise<Result<"ListTasks">> {
    const { contextId, pageSize, historyLength, includeArtifacts = false } = request;
    if (request.pageToken) readToken(request.pageToken);
    const shard = contextId ? this.#shardOf(contextId) : undefined;
    const pages = contextId
      ? await this.#ask<ShardPage>(shard === undefined ? [] : [shard], "FindTasks", () => request)
      : await this.#everywhere<ShardPage>("FindTasks", request);
    const { ids, ...page } = mergePages(pages, pageSize);
    return { tasks: await this.readTasks(ids, { historyLength, includeArtifacts }), ...page };
  }

  /** The conversation that a sibling's message began, under each count of shards that the agent may have had. */
  #contextsOf(messageId: string): string[] {
    const origin = [this.#agent.name, this.#context.caller.id, messageId];
    const ids = Array.from({ length: this.#agent.shards }, (_, less) =>
      taskIdFor(origin, undefined, less + 1),
    );
    return [...new Set(ids)].map(contextIdFor);
  }

  #shardOf(contextId: string): number | undefined {
    const shard = shardOfContext(contextId);
    return shard < this.#shards ? shard : undefined;
  }

  #toTask(id: string, name: string, params: unknown): Promise<WireAnswer> {
    const shard = shardOfTask(id) ?? Infinity;
    if (shard >= this.#shards) throw taskNotFound(id);
    return this.#post(shard, name, params);
  }

  /** Strangers share their shards, so they see nothing that they cannot name. */
  #everywhere<T>(name: string, params: unknown = {}): Promise<T[]> {
    const length = this.#context.caller.stranger ? 0 : this.#shards;
    return this.#ask(
      Array.from({ length }, (_, shard) => shard),
      name,
      () => params,
    );
  }

  async #byIds<T>(name: string, params: { ids: string[] }): Promise<T[]> {
    return (await this.#split<T[]>(name, params.ids, shardOfTask, (ids) => ({ ...params, ids }))).flat();
  }

  /** Asks each shard about the ids that are its own. */
  #split<T>(
    name: string,
    ids: string[],
    shardOf: (id: string) => number | undefined,
    params: (ids: string[]) => unknown,
  ): Promise<T[]> {
    const groups = Map.groupBy(ids, (id) => shardOf(id) ?? Infinity);
    const shards = [...groups.keys()].filter((shard) => shard < this.#shards);
    return this.#ask<T>(shards, name, (shard) => params(groups.get(shard) ?? []));
  }

  #ask<T>(shards: number[], name: string, params: (shard: number) => unknown): Promise<T[]> {
    return Promise.all(
      shards.map(async (shard) => resultOf<T>(await this.#post(shard, name, params(shard)))),
    );
  }

  /** Every operation can be repeated safely. A stub that has thrown is broken, so each attempt gets a new one. */
  async #post(shard: number, name: string, params: unknown): Promise<WireAnswer> {
    const context = this.#context;
    for (let attempt = 1; ; attempt++) {
      try {
        return await callObject(objectNamed(this.#env, `${context.caller.id}/${shard}`), {
          name,
          params,
          context,
        });
      } catch (error) {
        const cause = (error as Error).cause as { retryable?: boolean; overloaded?: boolean } | undefined;
        if (!cause?.retryable || cause.overloaded || attempt === ATTEMPTS) throw error;
        await pause(backoff(50, attempt, 1000));
      }
    }
  }
}
