// The mock model, and Flotilla's agent on it.
import type { WorkerDescription } from "flotilla/testing";
import { startChild } from "../child.ts";
import { at, start } from "../fleets.ts";

export const startMock = () => startChild(at("model/server.ts"));

export function settingsFor(mock: { url: string }, provider = "openai-compatible") {
  return { MODEL: `${provider}/mock`, MODEL_BASE_URL: mock.url, MODEL_API_KEY: "mock-key" };
}

/** Behind the project's own hub, so that its tasks are indexed. */
export function startClerk(settings: Record<string, string>, changes?: WorkerDescription) {
  const clerk = { name: "clerk", main: at("workers/clerk.ts"), ...changes };
  return start([clerk, { config: at("../wrangler.toml"), agents: ["clerk"], tools: [] }], { settings });
}
