import { DurableObject } from "cloudflare:workers";
import type { $ZodType } from "zod/v4/core";
import { a2aApp, type ServedAgent } from "../a2a/index.ts";
import type { Env } from "../core/env.ts";
import { type Failure, messageOf, toPublicFailure } from "../core/errors.ts";
import { logEvent } from "../core/log.ts";
import { SECOND } from "../core/time.ts";
import {
  type Answer,
  type Call,
  type Callable,
  LONGEST_RPC,
  OPERATIONS_URL,
  toResponse,
} from "../fleet/wire.ts";
import type { Usage } from "../protocol/metadata.ts";
import { addToLedger } from "../run/daily-budget.ts";
import { type Agent, type AgentDefinition, checkDefinition } from "./definition.ts";
import { describe } from "./describe.ts";
import { MANAGEMENT_PATH, managementApp } from "./management.ts";
import { perform } from "./operations.ts";
import { ownClient, Router } from "./router.ts";
import { openShard, type Shard } from "./shard.ts";

export interface DefinedAgent {
  /** The Worker's default export: what the internet reaches. */
  worker: ExportedHandler<Env>;
  /** The entrypoint that the hub and siblings are bound to. */
  Fleet: ExportedHandler<Env>;
  /** The Durable Object class that holds the tasks. */
  Tasks: new (
    ctx: DurableObjectState,
    env: Env,
  ) => DurableObject<Env>;
}

export function defineAgent<Input extends $ZodType = $ZodType>(
  definition: AgentDefinition<Input>,
): DefinedAgent {
  const agent = checkDefinition(definition);
  const served: ServedAgent = {
    name: agent.name,
    access: agent.access,
    describe: (env) => describe(agent, env),
    connect: (env, context) => ownClient(agent, env, context),
  };
  const a2a = a2aApp(served);
  const management = managementApp(served);
  const fetch = (request: Request, env: Env, ctx: ExecutionContext) =>
    (MANAGEMENT_PATH.test(request.url) ? management : a2a).fetch(request, env, ctx);

  return {
    worker: {
      fetch,
      async scheduled(event, env) {
        const self = (context: Call["context"]) => ownClient(agent, env, context);
        await Promise.all(agent.use.map((feature) => feature.onSchedule?.(event, self, env)));
      },
    },
    Fleet: {
      async fetch(request, env, ctx) {
        if (request.url !== OPERATIONS_URL) return fetch(request, env, ctx);
        const { name, params, context } = await request.json<Call>();
        return new Router(agent, env, context).route(name, params).catch(toPublicFailure).then(toResponse);
      },
    },
    Tasks: tasksClass(agent),
  };
}

function tasksClass(agent: Agent): DefinedAgent["Tasks"] {
  return class Tasks extends DurableObject<Env> implements Callable {
    #shard?: Shard;

    async call(json: string): Promise<Answer | Failure> {
      try {
        const call: Call = JSON.parse(json);
        if (call.name === "AddToLedger")
          return JSON.stringify(addToLedger(this.ctx.storage.kv, call.params as Usage));
        const shard = this.#open();
        await shard.host.together();
        const answer = await perform(shard, call);
        return typeof answer === "string" && answer.length > LONGEST_RPC ? new Response(answer) : answer;
      } catch (error) {
        return toPublicFailure(error);
      }
    }

    override async fetch(request: Request): Promise<Response> {
      return toResponse(await this.call(await request.text()));
    }

    override async alarm(): Promise<void> {
      try {
        await this.#open().onAlarm();
      } catch (error) {
        // The platform gives up on an alarm after six failures, and the tasks would then never wake.
        logEvent("error", "alarm_failed", { agent: agent.name, error: messageOf(error) });
        await this.ctx.storage.setAlarm(Date.now() + 30 * SECOND);
      }
    }

    #open(): Shard {
      this.#shard ??= openShard(agent, this.ctx, this.env);
      return this.#shard;
    }
  };
}
