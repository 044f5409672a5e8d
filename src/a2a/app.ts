import { type Context, Hono } from "hono";
import { admit } from "../auth/index.ts";
import type { Env } from "../core/env.ts";
import { FlotillaError } from "../core/errors.ts";
import { forwardedBase } from "../fleet/forward.ts";
import { buildCard } from "./card.ts";
import { httpRefusal } from "./errors.ts";
import type { ServedAgent } from "./handler.ts";
import { serveJsonRpc } from "./json-rpc.ts";
import { requestedVersion } from "./version.ts";

function baseOf(request: Request): string {
  return forwardedBase(request) ?? new URL(request.url).origin;
}

export function notFound(): FlotillaError {
  return new FlotillaError(
    "not_found",
    "Nothing is served at this address.",
    "Check the path and the method.",
  );
}

export function a2aApp(agent: ServedAgent): Hono<{ Bindings: Env }> {
  const app = new Hono<{ Bindings: Env }>();
  const admitted = async ({ req: { raw: request }, env }: Context<{ Bindings: Env }>) => ({
    agent,
    request,
    env,
    base: baseOf(request),
    caller: await admit(request, env, agent),
    headers: {},
  });

  app.post("/", (c) => serveJsonRpc(() => admitted(c)));
  app.get("/.well-known/agent-card.json", async ({ req: { raw: request }, env }) => {
    if (agent.access === "siblings") throw notFound();
    const version = requestedVersion(request) ?? "1.0";
    return Response.json(await buildCard(await agent.describe(env), baseOf(request), env, version));
  });
  app.notFound(() => httpRefusal(notFound()));
  app.onError(httpRefusal);
  return app;
}
