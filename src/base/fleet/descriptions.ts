import { FlotillaError } from "../core/errors.ts";
import { SECOND } from "../core/time.ts";
import type { AgentClient, AgentDescription } from "../protocol/operations.ts";

/** Short, because the hub decides who may call an agent by its description. */
const FRESH_MS = 10 * SECOND;

const known = new Map<string, { description: AgentDescription; until: number }>();

/**
 * An agent's description, which is the same for every caller. If it cannot be asked, the last one stands:
 * that may only mean that this request has made all the calls that it may.
 */
export async function describeAgent(name: string, connect: () => AgentClient): Promise<AgentDescription> {
  const last = known.get(name);
  if (last && last.until > Date.now()) return last.description;
  try {
    const description = { ...(await connect().call("DescribeAgent", {})), name };
    known.set(name, { description, until: Date.now() + FRESH_MS });
    return description;
  } catch (error) {
    if (last && error instanceof FlotillaError) return last.description;
    throw error;
  }
}
