// The agents behind one endpoint, for one caller and one request.

import type { Env } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { boundNames, sibling } from "../../base/fleet/bindings.ts";
import { senderOf } from "../../base/net/address.ts";
import type { Caller } from "../../base/protocol/caller.ts";
import type { AgentClient, AgentDescription } from "../../base/protocol/operations.ts";
import type { Task } from "../../base/protocol/types.ts";
import { findAgent } from "../worker/directory.ts";

/** A task and whose it is. */
export interface AgentTask {
  agent: string;
  task: Task;
}

/** Names a task across agents. It grants nothing: an agent shows a task only to its owner. */
export function handleOf({ agent, task }: AgentTask): string {
  return `${agent}/${task.id}`;
}

export class FleetView {
  readonly caller: Caller;
  /** The hub's public origin. */
  readonly origin: string;
  /** The agents that this endpoint could offer, before the caller's rights are looked at. */
  readonly names: string[];
  readonly #env: Env;
  readonly #sender?: string;

  constructor(env: Env, caller: Caller, request: Request, only?: string) {
    this.#env = env;
    this.caller = caller;
    this.origin = new URL(request.url).origin;
    this.#sender = caller.stranger ? senderOf(request) : undefined;
    this.names = only === undefined ? boundNames(env, "AGENT") : [only];
  }

  async find(name: string): Promise<AgentDescription | undefined> {
    if (!this.names.includes(name)) return undefined;
    const agent = await findAgent(this.#env, this.caller, name);
    // An MCP client has no way to take up an A2A extension.
    return agent?.extensions.some(({ required }) => required) ? undefined : agent;
  }

  /** An agent that is down is left out, so that the others are still listed. */
  async list(names = this.names): Promise<AgentDescription[]> {
    const found = await Promise.all(names.map((name) => this.find(name).catch(() => undefined)));
    return found.filter((agent) => agent !== undefined);
  }

  /** For an agent that `find` has admitted. */
  client(agent: string, traceparent?: string): AgentClient {
    return sibling(this.#env, agent, { caller: this.caller, sender: this.#sender, traceparent });
  }

  async open(handle: string): Promise<AgentTask> {
    const [agent = "", id] = handle.trim().split("/");
    if (!id || !(await this.find(agent))) {
      throw new FlotillaError(
        "task_not_found",
        `There is no task "${handle.slice(0, 100)}".`,
        "Give it as an earlier result did: <agent>/<id>.",
      );
    }
    return { agent, task: await this.client(agent).call("GetTask", { id, historyLength: 0 }) };
  }

  consoleUrl({ agent, task }: AgentTask): string {
    return `${this.origin}/console#/tasks/${agent}/${task.id}`;
  }
}
