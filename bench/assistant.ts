// The agent in workers/assistant.ts, behind the project's hub.
import assert from "node:assert/strict";
import type { Task } from "flotilla";
import { type TestFleet, textOf, type WorkerDescription } from "flotilla/testing";
import { A2aClient, COMPLETED, message } from "./a2a.ts";
import { at, start, WITHOUT_INDEX } from "./fleets.ts";
import type { Order } from "./workers/assistant.ts";

/** Alice is staff, and bob a backend that acts for customers. */
export function startAssistant({
  servers = [],
  indexed = false,
}: {
  servers?: WorkerDescription[];
  indexed?: boolean;
} = {}) {
  const tools = servers.flatMap(({ name }) => name ?? []);
  const assistant = {
    name: "assistant",
    main: at("workers/assistant.ts"),
    tools,
    bindings: { d1Databases: { MEMORY: "memory" } },
  };
  const hub = {
    config: at("../wrangler.toml"),
    agents: ["assistant"],
    tools: [],
    ...(!indexed && WITHOUT_INDEX),
  };
  return start([assistant, ...servers, hub], { settings: { ROLES: "alice:operator+approver,bob:backend" } });
}

export function customer(fleet: TestFleet, name: string | number): A2aClient {
  const agent = new A2aClient(fleet.urlOf("assistant"), fleet.keys.bob);
  agent.headers["flotilla-on-behalf-of"] = String(name);
  return agent;
}

/** Gives the answer's text. */
export async function order(agent: A2aClient, data: Order, contextId?: string): Promise<string> {
  const { task } = await agent.call<{ task: Task }>("SendMessage", {
    message: message([{ data }], { contextId }),
  });
  assert.equal(task.status.state, COMPLETED, textOf(task));
  return textOf(task);
}
