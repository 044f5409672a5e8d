import { admit } from "../../base/auth/index.ts";
import type { Env } from "../../base/core/env.ts";
import { CARD_PATH } from "./card.ts";
import { serveCard, serveJwks } from "./discovery.ts";
import type { Admitted, ServedAgent } from "./handler.ts";
import { serveJsonRpc } from "./json-rpc.ts";
import { restRoute, serveRest } from "./rest.ts";
import { baseOf } from "./routes.ts";
import { JWKS_PATH } from "./signing.ts";

/** Where the card was before A2A 0.3, and where some clients still look. */
const EARLIER_CARD_PATH = "/.well-known/agent.json";

async function admitted(agent: ServedAgent, request: Request, env: Env): Promise<Admitted> {
  return { agent, request, env, caller: await admit(request, env, agent), headers: {} };
}

/** `path` is what follows the agent's address. Throws `not_found`. */
export function serveA2a(agent: ServedAgent, request: Request, env: Env, path: string): Promise<Response> {
  const { method } = request;
  if (method === "POST" && path === "/") return serveJsonRpc(admitted(agent, request, env));
  if ((method === "GET" || method === "HEAD") && agent.access !== "siblings") {
    if (path === JWKS_PATH) return serveJwks(env);
    if (path === CARD_PATH || path === EARLIER_CARD_PATH)
      return agent.describe(env).then((description) => serveCard(request, description, baseOf(request), env));
  }
  return serveRest(restRoute(method, path), admitted(agent, request, env));
}
