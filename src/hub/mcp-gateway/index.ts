import type { Context } from "hono";
import { authenticate, isOpen, STRANGER } from "../../base/auth/index.ts";
import type { Env } from "../../base/core/env.ts";
import { FlotillaError, invalidDefinition } from "../../base/core/errors.ts";
import { SECOND } from "../../base/core/time.ts";
import { requireBinding } from "../../base/fleet/bindings.ts";
import { forward } from "../../base/fleet/forward.ts";
import type { HubFeature } from "../../base/fleet/hub-feature.ts";
import { guardOrigin } from "../../protocols/mcp/http.ts";
import { CONTEXT_HEADER, encodeContext, VOUCHED_URL } from "../../protocols/mcp/wire.ts";
import { FleetView } from "./fleet.ts";
import { serveOAuth } from "./oauth/routes.ts";
import { callerOfToken, withChallenge } from "./oauth/tokens.ts";
import { serveAgents } from "./server.ts";

export interface McpGatewayOptions {
  /** How long a call waits for its task before it answers with a handle; 25 s by default. */
  waitMs?: number;
}

async function agents(request: Request, env: Env, waitMs: number, only?: string): Promise<Response> {
  if (only !== undefined && !request.headers.has("authorization") && !isOpen(env)) {
    const open = new FleetView(env, STRANGER, request, only);
    if (await open.find(only)) return serveAgents(open, request, waitMs);
  }
  const caller = (await callerOfToken(request, env)) ?? (await authenticate(request, env));
  const fleet = new FleetView(env, caller, request, only);
  if (only !== undefined && !(await fleet.find(only))) {
    throw new FlotillaError("not_found", `No agent "${only}" is open to you over MCP.`, "List them at /mcp.");
  }
  return serveAgents(fleet, request, waitMs);
}

async function toolServer(request: Request, env: Env, name = ""): Promise<Response> {
  const binding = requireBinding(env, "TOOLS", name);
  const caller = await callerOfToken(request, env);
  if (!caller) return forward(binding, request, `${new URL(request.url).origin}/tools/${name}`, "/mcp");
  // Only the hub can check its tokens. It says who called, and never passes the token on.
  const vouched = new Request(VOUCHED_URL, request);
  vouched.headers.delete("authorization");
  const traceparent = request.headers.get("traceparent") ?? undefined;
  vouched.headers.set(CONTEXT_HEADER, encodeContext({ caller, traceparent }));
  return binding.fetch(vouched);
}

/** Serves the fleet's agents and tool servers to MCP clients, with OAuth if the hub has `OAUTH_KV`. */
export function mcpGateway({ waitMs = 25 * SECOND }: McpGatewayOptions = {}): HubFeature {
  if (!(waitMs > 0 && Number.isFinite(waitMs))) {
    throw invalidDefinition("mcpGateway", "waitMs must be a number of milliseconds above 0.");
  }
  const endpoint =
    (serve: (request: Request, env: Env, name?: string) => Promise<Response>) =>
    async ({ req, env }: Context<{ Bindings: Env }>) => {
      const response = await guardOrigin(req.raw, env, req.url, () => serve(req.raw, env, req.param("name")));
      return withChallenge(response, req.raw, env);
    };
  return {
    routes(app) {
      serveOAuth(app);
      const withSlashes = (...paths: string[]) => paths.flatMap((path) => [path, `${path}/`]);
      const serveAgent = endpoint((request, env, name) => agents(request, env, waitMs, name));
      app.on("ALL", withSlashes("/mcp", "/agents/:name/mcp"), serveAgent);
      app.on("ALL", withSlashes("/tools/:name/mcp"), endpoint(toolServer));
    },
  };
}
