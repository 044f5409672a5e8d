import * as z from "zod/mini";
import { invalidDefinition } from "../../base/core/errors.ts";
import type { AgentDescription } from "../../base/protocol/operations.ts";
import type { AgentFeature } from "../worker/feature.ts";

const URI = "urn:flotilla:routing:v1";

export interface Standing {
  /** Among capable agents the highest is taken; 0 by default. */
  priority?: number;
  /** How many of one caller's tasks it is routed at once; no limit by default. */
  capacity?: number;
}

const standing = z.object({
  priority: z.optional(z.number()),
  capacity: z.optional(z.int().check(z.positive())),
});

export const STANDING_RULE = "priority must be a number, and capacity a whole number from 1.";

export function isStanding(value: unknown): value is Standing {
  return standing.safeParse(value).success;
}

/** Puts an agent's standing on its card, so that adding it changes no router's code. */
export function routable(params: Standing): AgentFeature {
  if (!isStanding(params)) throw invalidDefinition("routable", STANDING_RULE);
  const description = "How routers rank this agent, and how much they send it at once.";
  return { extensions: [{ uri: URI, description, params: { ...params } }] };
}

/** An outside card may hold anything, and what does not fit counts as unsaid. */
export function standingOf({ extensions }: AgentDescription): Standing {
  return standing.safeParse(extensions.find(({ uri }) => uri === URI)?.params).data ?? {};
}
