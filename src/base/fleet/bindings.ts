// A Worker's service bindings are its permissions: AGENT_<NAME> to an agent, TOOLS_<NAME> to a tool server.
import { type Env, isFetcher } from "../core/env.ts";
import { FlotillaError } from "../core/errors.ts";
import type { CallContext } from "../protocol/operations.ts";
import { post, WireClient } from "./wire.ts";

export type Kind = "AGENT" | "TOOLS";

/** Names of agents and tool servers. They stand in URLs, Worker names and binding names. */
export const NAME = /^[a-z][a-z0-9]*(-[a-z0-9]+)*$/;

export function bindingName(kind: Kind, name: string): string {
  return `${kind}_${name.toUpperCase().replaceAll("-", "_")}`;
}

export function boundNames(env: Env, kind: Kind): string[] {
  return Object.keys(env)
    .filter((key) => key.startsWith(`${kind}_`) && isFetcher(env[key]))
    .map((key) =>
      key
        .slice(kind.length + 1)
        .toLowerCase()
        .replaceAll("_", "-"),
    )
    .sort();
}

export function findBinding(env: Env, kind: Kind, name: string): Fetcher | undefined {
  const binding = NAME.test(name) ? env[bindingName(kind, name)] : undefined;
  return isFetcher(binding) ? binding : undefined;
}

export function requireBinding(env: Env, kind: Kind, name: string): Fetcher {
  const binding = findBinding(env, kind, name);
  if (binding) return binding;
  throw new FlotillaError(
    "not_bound",
    `No ${kind === "AGENT" ? "agent" : "tool server"} named "${name}" is bound to this Worker.`,
    `Add a service binding ${bindingName(kind, name)} with entrypoint = "Fleet" to its wrangler.toml.`,
  );
}

/** A sibling, called for `context.caller`. Checks no rights: whoever took the request from outside does. */
export function sibling(env: Env, name: string, context: CallContext): WireClient {
  const binding = requireBinding(env, "AGENT", name);
  return new WireClient((operation, params) =>
    post(binding, JSON.stringify({ name: operation, params, context })),
  );
}
