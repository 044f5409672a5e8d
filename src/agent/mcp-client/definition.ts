import { type Env, setting } from "../../base/core/env.ts";
import { FlotillaError, invalidDefinition } from "../../base/core/errors.ts";
import { NAME } from "../../base/fleet/bindings.ts";
import type { CallOptions, RemoteServerOptions, ServerOptions } from "./types.ts";

/** Without a `url` it is a tool server of the fleet, reached over its binding. */
export type Definition = Partial<RemoteServerOptions> &
  Required<ServerOptions> &
  Pick<CallOptions, "onQuestion"> & { name: string };

const SECRET_NAME = /^[A-Z][A-Z0-9_]*$/;

export function define(target: string | RemoteServerOptions, options?: ServerOptions): Definition {
  const given: Partial<RemoteServerOptions> =
    typeof target === "string" ? { ...options, name: target } : target;
  const { name = "", timeoutMs = 60_000, concurrency = 16, url, token, oauth } = given;
  const require = (holds: unknown, problem: string) => {
    if (!holds) throw invalidDefinition(`mcpServer(${JSON.stringify(name)})`, problem);
  };
  require(NAME.test(
    name,
  ), "name must be lowercase letters, digits and hyphens. A URL goes in { name, url }.");
  require(typeof target === "string" ||
    typeof url === "function" ||
    URL.canParse(url ?? ""), "url must be an absolute URL, or a function from env to one.");
  require(timeoutMs > 0 && Number.isFinite(timeoutMs), "timeoutMs must be a positive number.");
  require(Number.isInteger(concurrency) && concurrency > 0, "concurrency must be a whole number from 1.");
  require([token, oauth?.clientSecret].every(
    (secret) => secret === undefined || SECRET_NAME.test(secret),
  ), "token and oauth.clientSecret take the name of a secret, such as GITHUB_TOKEN, not its value.");
  if (oauth) {
    require(!token, "give either token or oauth.");
    require(oauth.redirectUrl ?? oauth.clientSecret, "oauth needs a redirectUrl or a clientSecret.");
    require(!oauth.clientSecret ||
      (oauth.clientId && oauth.issuer), "oauth.clientSecret needs oauth.clientId and oauth.issuer.");
  }
  return { ...given, name, timeoutMs, concurrency };
}

export function secretOf(server: Definition, env: Env, name: string): string {
  return setting(env, name) ?? unset(server, `secret ${name}`);
}

export function urlOf(server: Definition, env: Env, url: RemoteServerOptions["url"], field: string): string {
  return (typeof url === "string" ? url : url(env)) || unset(server, field);
}

function unset({ name }: Definition, what: string): never {
  throw new FlotillaError(
    "mcp_not_configured",
    `The MCP server "${name}" needs its ${what}, which is not set.`,
    "Set it in .dev.vars, or with `wrangler secret put`.",
  );
}
