// An agent's Worker holds nothing: it finds the shard or shards that an operation concerns.

import type { Env } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { backoff, pause } from "../../base/core/time.ts";
import { type Callable, callObject, resultOf, type WireAnswer } from "../../base/fleet/wire.ts";
import type { Question } from "../../base/protocol/metadata.ts";
import type {
  ApprovalRef,
  CallContext,
  Operations,
  StreamOperations,
} from "../../base/protocol/operations.ts";
import type { Span } from "../../base/protocol/spans.ts";
import type { ListTasksRequest, Message, SendMessageRequest, Task } from "../../base/protocol/types.ts";
import type { QuotaAnswer, QuotaRequest } from "../../kernel/ledger/quotas.ts";
import { BASE_SHARDS, shardOfTask } from "../../kernel/tasks/ids.ts";
import type { ShardPage } from "../../kernel/tasks/listing.ts";
import { taskNotFound } from "../../kernel/tasks/logs.ts";
import type { Agent } from "./definition.ts";

const ATTEMPTS = 3;

/**
 * `id` is the task that the message names or, if it names none, the one that it starts. With `full`, its sender may
 * start no more.
 */
export type Delivery = { id: string; request: SendMessageRequest; full?: QuotaAnswer["full"] };

/** Where what a shard is asked or answers differs from the operation that callers see. */
interface ShardsOwn {
  SendMessage: [Delivery, WireAnswer];
  SendStreamingMessage: [Delivery, WireAnswer];
  SubscribeToTask: [StreamOperations["SubscribeToTask"], WireAnswer];
  StreamChat: [Omit<StreamOperations["StreamChat"], "message"> & Partial<Delivery>, WireAnswer];
  AdmitMessage: [QuotaRequest, QuotaAnswer];
  /** The shard's open tasks, and how many of `ids` it has. */
  CountOpen: [{ ids: string[] }, { open: number; found: number }];
  /** The object that keeps the list of an agent's shards serves these two. */
  ListShard: [{ object: string }, Record<string, never>];
  ListedShards: [{ after?: string; limit: number }, { objects: string[] }];
  ResendChanges: [Record<string, never>, { shards: number }];
  FindTasks: [ListTasksRequest, ShardPage];
  ReadTasks: [{ ids: string[] } & Pick<ListTasksRequest, "historyLength" | "includeArtifacts">, Task[]];
  /** The task's conversation, if the message is to start the next task there. */
  FindFollowUp: [{ id: string; message: Message }, { contextId?: string }];
  FindApprovals: [Pick<Question, "action">, ApprovalRef[]];
  WithdrawApproval: [ApprovalRef, { withdrawn: boolean }];
  GetSpans: [Operations["GetSpans"][0], Span[]];
  ListDeadLetters: [Operations["ListDeadLetters"][0], Operations["ListDeadLetters"][1]["deadLetters"]];
}

/** Each one's parameters and result. The Worker alone serves those that are left out. */
export type ShardOperations = ShardsOwn &
  Omit<Operations, keyof ShardsOwn | "DescribeAgent" | "ListTasks" | "CancelMessage" | "Rehearse">;
type Name = keyof ShardOperations;

export function objectNamed(env: Env, name: string): DurableObjectStub & Callable {
  if (env.TASKS) return (env.TASKS as DurableObjectNamespace).getByName(name) as DurableObjectStub & Callable;
  const next = "Bind the class Tasks as TASKS in its wrangler.toml.";
  throw new FlotillaError("invalid_setting", "This agent has no Durable Object.", next);
}

/** Throws `invalid_params` for an id that is not of this agent's namespace. */
export function objectWithId(env: Env, id: string): DurableObjectStub & Callable {
  const namespace = env.TASKS as DurableObjectNamespace;
  try {
    return namespace.get(namespace.idFromString(id)) as DurableObjectStub & Callable;
  } catch {
    throw new FlotillaError(
      "invalid_params",
      "That is not the id of one of this agent's objects.",
      "List them again.",
    );
  }
}

/** Reaches one caller's shards. */
export class Router {
  readonly agent: Agent;
  readonly env: Env;
  readonly context: CallContext;

  constructor(agent: Agent, env: Env, context: CallContext) {
    this.agent = agent;
    this.env = env;
    this.context = context;
  }

  /** Whether a shard of this number may hold tasks. */
  has(shard: number | undefined): shard is number {
    return shard !== undefined && shard < Math.max(this.agent.shards, BASE_SHARDS);
  }

  toTask<N extends Name>(id: string, name: N, params: ShardOperations[N][0]): Promise<WireAnswer> {
    const shard = shardOfTask(id);
    if (!this.has(shard)) throw taskNotFound(id);
    return this.toShard(shard, name, params);
  }

  /** Strangers share their shards, so they see nothing that they cannot name. */
  toAll<N extends Name>(name: N, params: ShardOperations[N][0]): Promise<ShardOperations[N][1][]> {
    const length = this.context.caller.stranger ? 0 : Math.max(this.agent.shards, BASE_SHARDS);
    return Promise.all(Array.from({ length }, (_, shard) => this.ask(shard, name, params)));
  }

  /** Asks each shard about the ids that are its own. */
  toOwners<N extends Name>(
    ids: string[],
    shardOf: (id: string) => number | undefined,
    name: N,
    params: (ids: string[]) => ShardOperations[N][0],
  ): Promise<ShardOperations[N][1][]> {
    const groups = [...Map.groupBy(ids, shardOf)];
    return Promise.all(
      groups.flatMap(([shard, own]) => (this.has(shard) ? this.ask(shard, name, params(own)) : [])),
    );
  }

  /** In the order of `ids`. Those that do not exist are left out. */
  async readTasks(request: ShardOperations["ReadTasks"][0]): Promise<Task[]> {
    const found = await this.toOwners(request.ids, shardOfTask, "ReadTasks", (ids) => ({ ...request, ids }));
    const byId = new Map(found.flat().map((task) => [task.id, task]));
    return request.ids.flatMap((id) => byId.get(id) ?? []);
  }

  /** Every operation can be repeated safely. A stub that has thrown is broken, so each attempt gets a new one. */
  async toShard<N extends Name>(shard: number, name: N, params: ShardOperations[N][0]): Promise<WireAnswer> {
    const { context } = this;
    for (let attempt = 1; ; attempt++) {
      try {
        return await callObject(this.#object(shard), { name, params, context });
      } catch (error) {
        const cause = (error as Error).cause as { retryable?: boolean; overloaded?: boolean } | undefined;
        if (!cause?.retryable || cause.overloaded || attempt === ATTEMPTS) throw error;
        await pause(backoff(50, attempt, 1000));
      }
    }
  }

  objectIdOf(shard: number): string {
    return this.#object(shard).id.toString();
  }

  #object(shard: number): DurableObjectStub & Callable {
    return objectNamed(this.env, `${this.context.caller.id}/${shard}`);
  }

  ask<N extends Name>(shard: number, name: N, params: ShardOperations[N][0]): Promise<ShardOperations[N][1]> {
    return this.toShard(shard, name, params).then(resultOf<ShardOperations[N][1]>);
  }
}
