// Streamable HTTP for 2026-07-28 and the 2025 versions, shared by tool servers and the hub's gateway.
import {
  createMcpHandler,
  isJsonContentType,
  localhostAllowedOrigins,
  type McpServerFactory,
  ProtocolError,
  ProtocolErrorCode,
  validateOriginHeader,
} from "@modelcontextprotocol/server";
import { Context } from "hono";
import { cors } from "hono/cors";
import { type Env, isLocal, setting } from "../../base/core/env.ts";
import { describeFailure, type Failure, FlotillaError, toPublicFailure } from "../../base/core/errors.ts";
import { withJson } from "../a2a/body.ts";
import { refusalInit, rpcError } from "../a2a/errors.ts";

/** A message before the SDK has checked it: enough to tell what a server for it must hold. */
export interface UncheckedMessage {
  id?: unknown;
  method?: unknown;
  params?: Record<string, unknown> | null;
  result?: unknown;
}

export function namesIn(messages: UncheckedMessage[]): Set<string> {
  return new Set(messages.map(({ params }) => params?.name).filter((name) => typeof name === "string"));
}

/** One message, or the several of a 2025-03-26 batch. */
export type ServerFor = (
  messages: UncheckedMessage[],
  era: "legacy" | "modern",
) => ReturnType<McpServerFactory>;

export async function serveMcp(request: Request, serverFor: ServerFor): Promise<Response> {
  // Any other request is left for the SDK to refuse.
  const isJson = request.method === "POST" && isJsonContentType(request.headers.get("content-type"));
  const serve = (parsedBody?: unknown) => {
    const messages = [parsedBody].flat().map((message) => (message ?? {}) as UncheckedMessage);
    return createMcpHandler(({ era }) => serverFor(messages, era)).fetch(request, { parsedBody });
  };
  return isJson ? withJson(request, (body) => serve(body ?? null)) : serve();
}

/** As `toPublicFailure`, whose advice to repeat a message holds only for A2A. */
export function toMcpFailure(error: unknown): Failure {
  const failure = toPublicFailure(error);
  return failure.code === "internal" ? { ...failure, next: "Look in the server's log." } : failure;
}

export function mcpRefusal(error: unknown): Response {
  const failure = toMcpFailure(error);
  return Response.json({ jsonrpc: "2.0", id: null, error: rpcError(failure) }, refusalInit(failure));
}

/** For methods that have no error result. A refusal that a retry cannot mend is put down to the request. */
export function asProtocolError(error: unknown): never {
  if (error instanceof ProtocolError) throw error;
  const failure = toMcpFailure(error);
  const code = failure.retryable ? ProtocolErrorCode.InternalError : ProtocolErrorCode.InvalidParams;
  throw new ProtocolError(code, describeFailure(failure), { code: failure.code });
}

function allowedHosts(env: Env, base: string): string[] {
  const listed =
    setting(env, "MCP_ORIGINS")
      ?.toLowerCase()
      .split(/[\s,]+/) ?? [];
  const hosts = listed.map(
    (entry) => URL.parse(entry.includes("://") ? entry : `https://${entry}`)?.hostname,
  );
  // On a developer's machine the request's own host proves nothing: DNS rebinding gives it any name.
  const own = isLocal(env) ? localhostAllowedOrigins() : [new URL(base).hostname];
  return [...own, ...hosts.filter((host) => host !== undefined)];
}

// A preflight's headers are echoed, since each tool can have `Mcp-Param-*` headers of its own.
const echoOrigin = cors({
  origin: (origin) => origin,
  allowMethods: ["GET", "POST", "DELETE"],
  exposeHeaders: ["www-authenticate", "retry-after", "mcp-session-id"],
  maxAge: 600,
});

/** Refuses pages of other sites, lets allowed ones read the answer, and turns a throw into a refusal. */
export async function guardOrigin(
  request: Request,
  env: Env,
  base: string,
  serve: () => Promise<Response>,
): Promise<Response> {
  const origin = request.headers.get("origin");
  if (origin === null) return serve().catch(mcpRefusal);
  if (!validateOriginHeader(origin, allowedHosts(env, base)).ok) {
    const problem = `Pages at ${origin.slice(0, 200)} may not call this server.`;
    return mcpRefusal(new FlotillaError("forbidden", problem, "Add the host to MCP_ORIGINS."));
  }
  const c = new Context(request);
  const preflight = await echoOrigin(c, async () => {
    c.res = await serve().catch(mcpRefusal);
  });
  return preflight ?? c.res;
}
