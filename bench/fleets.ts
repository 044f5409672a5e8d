// The Workers that are measured. Each side runs in a workerd of its own, with its storage on disk.
import { type FleetOptions, startFleet, type TestFleet, type WorkerDescription } from "flotilla/testing";
import { A2aClient } from "./a2a.ts";

export const at = (path: string) => new URL(path, import.meta.url);

export const PROBE: WorkerDescription = { config: at("../test/probe/probe/wrangler.toml") };
export const PEER: WorkerDescription = { config: at("../test/probe/peer/wrangler.toml") };
export const HUB: WorkerDescription = { kind: "hub", main: at("workers/hub.ts") };
export const BASELINE: WorkerDescription = { name: "baseline", main: at("workers/baseline/index.ts") };

/**
 * Miniflare puts a router of its own in front of the first Worker. This one takes that place, so that
 * every measured Worker is reached on a socket of its own.
 */
const EMPTY: WorkerDescription = {
  name: "empty",
  kind: "tools",
  source: 'export default { fetch: () => new Response("ok") };',
};

export function start(workers: WorkerDescription[], options?: Omit<FleetOptions, "workers">) {
  return startFleet({ ...options, workers: [EMPTY, ...workers] });
}

export function client(fleet: TestFleet, name: string, key = fleet.keys.alice): A2aClient {
  return new A2aClient(fleet.urlOf(name), key);
}

export const PLANNER: WorkerDescription = {
  name: "planner",
  main: at("workers/planner.ts"),
  agents: ["probe"],
};

export function toolServer(tools: number): WorkerDescription {
  return {
    name: `tools${tools}`,
    kind: "tools",
    main: at("workers/tools.ts"),
    define: { TOOL_COUNT: String(tools) },
  };
}
