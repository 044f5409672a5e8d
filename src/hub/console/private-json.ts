import type { Context } from "hono";
import { authenticate } from "../../base/auth/index.ts";
import type { Env } from "../../base/core/env.ts";
import type { Caller } from "../../base/protocol/caller.ts";

/** Answers a key holder with what `read` finds for them. */
export async function privateJson(
  { req, env }: Context<{ Bindings: Env }>,
  read: (caller: Caller) => Promise<object>,
): Promise<Response> {
  const body = await read(await authenticate(req.raw, env));
  return Response.json(body, {
    headers: { "cache-control": "no-store", "x-content-type-options": "nosniff" },
  });
}
