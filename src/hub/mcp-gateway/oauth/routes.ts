import type { MiddlewareHandler } from "hono";
import type { Env } from "../../../base/core/env.ts";
import { FlotillaError } from "../../../base/core/errors.ts";
import type { HubApp } from "../../../base/fleet/hub-feature.ts";
import { allowBrowsers, readBytes } from "../../../protocols/a2a/index.ts";
import { consent } from "./consent.ts";
import { authorizationServer, PATHS, RESOURCE_METADATA, resourceAt, resourcesOf } from "./provider.ts";
import { register } from "./registration.ts";

const MOST_BODY_BYTES = 32 * 1024;

const whenOn: MiddlewareHandler<{ Bindings: Env }> = async ({ env, req }, next) => {
  if (resourcesOf(env, new URL(req.url)).length > 0) return next();
  const remedy = "Send a key, or bind a KV namespace as OAUTH_KV and use https.";
  throw new FlotillaError("not_found", "This hub does not offer OAuth.", remedy);
};

async function bounded(request: Request): Promise<Request> {
  if (request.method !== "POST") return request;
  return new Request(request, { body: await readBytes(request, MOST_BODY_BYTES) });
}

export function serveOAuth(app: HubApp): void {
  app.on(["GET", "OPTIONS"], `${RESOURCE_METADATA}/*`, allowBrowsers, whenOn, (c) => {
    const url = new URL(c.req.url);
    const resource = resourceAt(c.env, url, url.pathname.slice(RESOURCE_METADATA.length));
    if (!resource) return c.notFound();
    return c.json({ resource, authorization_servers: [url.origin], bearer_methods_supported: ["header"] });
  });

  app.on(["GET", "POST"], PATHS.authorize, whenOn, async (c) => consent(await bounded(c.req.raw), c.env));

  app.all(PATHS.register, whenOn, (c) => register(c.req.raw, c.env, c.executionCtx as ExecutionContext));

  app.on("ALL", ["/.well-known/oauth-authorization-server", PATHS.token], whenOn, async (c) => {
    const server = authorizationServer(c.env, new URL(c.req.url));
    return server.fetch(await bounded(c.req.raw), c.env, c.executionCtx as ExecutionContext);
  });
}
