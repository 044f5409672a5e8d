import * as z from "zod/mini";
import {
  checkDefinition,
  fields,
  flag,
  handler,
  is,
  isFunction,
  optionalFields,
  positive,
  secretName,
  text,
  whole,
  word,
} from "../../base/core/definitions.ts";
import { type Env, setting } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { NAME } from "../../base/fleet/bindings.ts";
import type { CallOptions, RemoteServerOptions, ServerOptions } from "./types.ts";

/** Without a `url` it is a tool server of the fleet, reached over its binding. */
export type Definition = Partial<RemoteServerOptions> &
  Required<ServerOptions> &
  Pick<CallOptions, "onQuestion"> & { name: string };

const address = is(
  "an absolute URL, or a function from env to one",
  (url) => isFunction(url) || URL.canParse(String(url)),
);

const oauth = optionalFields({
  redirectUrl: address,
  clientId: word,
  clientSecret: secretName,
  issuer: word,
  clientMetadataUrl: word,
  scope: z.string("must be text"),
}).check(
  z.refine(
    ({ redirectUrl, clientSecret }) => redirectUrl ?? clientSecret,
    "needs a redirectUrl or a clientSecret",
  ),
  z.refine(
    ({ clientSecret, clientId, issuer }) => !clientSecret || (clientId && issuer),
    "needs oauth.clientId and oauth.issuer with a clientSecret",
  ),
);

const common = {
  name: text("must be lower-case letters, digits and hyphens. A URL goes in { name, url }", NAME),
  timeoutMs: z.optional(positive),
  concurrency: z.optional(whole(1)),
};

const REMOTE = fields({
  ...common,
  url: address,
  token: z.optional(secretName),
  headers: z.optional(handler),
  oauth: z.optional(oauth),
  listen: z.optional(flag),
}).check(z.refine(({ token, oauth }) => !(token && oauth), "may have token or oauth, not both"));

export function define(target: string | RemoteServerOptions, options?: ServerOptions): Definition {
  const isSibling = typeof target === "string";
  const given = isSibling ? { ...options, name: target } : target;
  checkDefinition<unknown>(
    `mcpServer(${JSON.stringify(given.name)})`,
    isSibling ? fields(common) : REMOTE,
    given,
  );
  return { ...given, timeoutMs: given.timeoutMs ?? 60_000, concurrency: given.concurrency ?? 16 };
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
