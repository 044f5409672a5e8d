import type { Hono } from "hono";
import type { Env } from "../core/env.ts";

export type HubApp = Hono<{ Bindings: Env }>;

/** Something that the hub imports and lists under `use`, so that it bundles only what it serves. */
export interface HubFeature {
  /** Added ahead of the routes that forward `/agents/<name>/*` and `/tools/<name>/*`. A throw becomes a refusal. */
  routes?(app: HubApp): void;
  /** Handlers for Queue messages, by the `type` in their body. A throw has the message delivered again. */
  queue?: Record<string, (body: never, env: Env) => Promise<void>>;
}
