import { DurableObject } from "cloudflare:workers";
import { ByteLimit } from "../../base/core/byte-limit.ts";
import type { Env } from "../../base/core/env.ts";
import { type Failure, messageOf, toPublicFailure } from "../../base/core/errors.ts";
import { logEvent } from "../../base/core/log.ts";
import type { Schema, SentTo } from "../../base/core/schema.ts";
import { batchWaits, SECOND } from "../../base/core/time.ts";
import {
  type Call,
  type Callable,
  OPERATIONS_URL,
  toResponse,
  type WireAnswer,
} from "../../base/fleet/wire.ts";
import { VERIFY_CALLER } from "../../base/protocol/verify.ts";
import { addToLedger, type Report } from "../../kernel/ledger/ledger.ts";
import type { Contract } from "../../kernel/run/names.ts";
import { isBlank } from "../../kernel/tasks/schema.ts";
import { httpRefusal, type ServedAgent, serveA2a, splitUrl, withCors } from "../../protocols/a2a/index.ts";
import {
  type Agent,
  type AgentDefinition,
  type AnswerData,
  checkAgent,
  type Returnable,
} from "./definition.ts";
import { describe, extensionsOf } from "./describe.ts";
import { answerIfBlank, ownClient, perform, route } from "./dispatch.ts";
import { MANAGEMENT_PATH, serveManagement } from "./management.ts";
import { callerOf, openShard, type Shard } from "./shard.ts";
import { verifierOf } from "./verifier.ts";
import { HAS_VERIFIER, serveVerify, VERIFY_PATH } from "./verify.ts";

/** Large calls on their way in. A call passes through both, so with one limit it would wait for itself. */
const FLEET_CALLS = new ByteLimit();
const OBJECT_CALLS = new ByteLimit();
const PATIENCE_MS = 3 * SECOND;

function lengthOf(request: Request): number {
  return Number(request.headers.get("content-length"));
}

export interface DefinedAgent<Input = unknown, Data = unknown> {
  /** The Worker's default export: what the internet reaches. */
  worker: ExportedHandler<Env>;
  /** The entrypoint that the hub and siblings are bound to. */
  Fleet: ExportedHandler<Env> & Contract<Input, Data>;
  /** The Durable Object class that holds the tasks. */
  Tasks: new (
    ctx: DurableObjectState,
    env: Env,
  ) => DurableObject<Env>;
}

export function defineAgent<
  Input extends Schema = Schema,
  Output extends Schema = Schema,
  Result extends Returnable<Output> = Returnable<Output>,
>(
  definition: AgentDefinition<Input, Output, Result>,
): DefinedAgent<SentTo<Input>, AnswerData<Output, Result>> {
  const agent = checkAgent(definition);
  const served: ServedAgent = {
    name: agent.name,
    access: agent.access,
    role: agent.role,
    extensions: extensionsOf(agent),
    describe: (env) => describe(agent, env),
    connect: (env, context) => ownClient(agent, env, context),
  };
  async function serve(request: Request, env: Env): Promise<Response> {
    const { path } = splitUrl(request);
    try {
      if (MANAGEMENT_PATH.test(path)) return await serveManagement(served, request, env, path);
      if (VERIFY_PATH.test(path)) return await serveVerify(agent, request, env, path);
      return await serveA2a(served, request, env, path);
    } catch (error) {
      return httpRefusal(error);
    }
  }
  const fetch = (request: Request, env: Env) => withCors(request, () => serve(request, env));

  return {
    worker: {
      fetch,
      async scheduled(event, env) {
        const self = (context: Call["context"]) => ownClient(agent, env, context);
        await Promise.all(agent.use.map((feature) => feature.onSchedule?.(event, self, env)));
      },
    },
    Fleet: {
      fetch(request, env) {
        if (request.url !== OPERATIONS_URL) return fetch(request, env);
        return FLEET_CALLS.during(lengthOf(request), PATIENCE_MS, () =>
          request.json<Call>().then((call) => route(agent, env, call)),
        )
          .catch(toPublicFailure)
          .then(toResponse);
      },
    },
    Tasks: tasksClass(agent),
  };
}

function tasksClass(agent: Agent): DefinedAgent["Tasks"] {
  return class Tasks extends DurableObject<Env> implements Callable {
    readonly #nextBatch = batchWaits();
    #shard?: Shard;

    async call(json: string): Promise<WireAnswer | Failure> {
      await this.#nextBatch(true);
      return this.#answer(JSON.parse(json));
    }

    override fetch(request: Request): Promise<Response> {
      const accept = async () => {
        const call = await request.json<Call>();
        await this.#nextBatch(true);
        // The message is stored by now, and its answer is not waited for here.
        return [this.#answer(call)] as const;
      };
      return OBJECT_CALLS.during(lengthOf(request), PATIENCE_MS, accept)
        .then(([answer]) => answer, toPublicFailure)
        .then(toResponse);
    }

    #answer(call: Call): WireAnswer | Failure | Promise<WireAnswer | Failure> {
      try {
        const { storage } = this.ctx;
        if (call.name === "AddToLedger")
          return JSON.stringify(addToLedger(storage.kv, call.params as Report));
        if (call.name === HAS_VERIFIER) return "{}";
        const isUnused = !this.#shard && (isBlank(storage) || !callerOf(this.ctx));
        const answer = (isUnused && answerIfBlank(call)) || perform(this.#open(call.context.caller.id), call);
        return answer instanceof Promise ? answer.catch(toPublicFailure) : answer;
      } catch (error) {
        return toPublicFailure(error);
      }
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

    #open(sender = ""): Shard {
      if (this.#shard) return this.#shard;
      const caller = callerOf(this.ctx) ?? sender;
      const runs = caller === VERIFY_CALLER ? verifierOf(agent) : agent;
      this.#shard = openShard(runs, this.ctx, this.env, caller, this.#nextBatch);
      return this.#shard;
    }
  };
}
