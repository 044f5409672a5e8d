import { FlotillaError } from "../core/errors.ts";
import { MINUTE } from "../core/time.ts";
import { boundNames, sibling } from "../fleet/bindings.ts";
import type { AgentClient, AgentDescription, CallContext } from "../protocol/operations.ts";
import { chainForOutside } from "./guards.ts";
import type { Host } from "./scope.ts";

type Reach = Pick<Host, "agent" | "env">;

export function isOutside({ agent }: Reach, name: string): boolean {
  return Object.hasOwn(agent.delegates, name);
}

export function connect(host: Reach, name: string, context: CallContext): AgentClient {
  const { agent, env } = host;
  const peer = isOutside(host, name) ? agent.delegates[name] : undefined;
  if (!peer) return sibling(env, name, context);
  return peer.connect(env, {
    ...context,
    holding: undefined,
    chain: chainForOutside(context.chain ?? [], env),
  });
}

export function delegateNames({ agent, env }: Reach): string[] {
  return [...new Set([...boundNames(env, "AGENT"), ...Object.keys(agent.delegates)])];
}

/** Descriptions are the same for every caller, and a model loop reads them before each first token. */
const described = new Map<string, { description: AgentDescription; until: number }>();

export async function describeDelegates(host: Reach, context: CallContext): Promise<AgentDescription[]> {
  const found = await Promise.all(
    delegateNames(host).map(async (name) => {
      const known = described.get(name);
      if (known && known.until > Date.now()) return known.description;
      try {
        const description = { ...(await connect(host, name, context).call("DescribeAgent", {})), name };
        described.set(name, { description, until: Date.now() + MINUTE });
        return description;
      } catch (error) {
        if (error instanceof FlotillaError) return known?.description ?? [];
        throw error;
      }
    }),
  );
  return found.flat();
}
