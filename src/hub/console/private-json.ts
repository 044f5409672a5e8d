import type { Context } from "hono";
import { authenticate } from "../../base/auth/index.ts";
import type { Env } from "../../base/core/env.ts";
import type { Caller } from "../../base/protocol/caller.ts";
import { httpRefusal } from "../../protocols/a2a/index.ts";

/** Answers a key holder with what `read` finds for them. */
export async function privateJson(
  { req, env }: Context<{ Bindings: Env }>,
  read: (caller: Caller) => Promise<object>,
): Promise<Response> {
  try {
    const body = await read(await authenticate(req.raw, env));
    return Response.json(body, {
      headers: { "cache-control": "no-store", "x-content-type-options": "nosniff" },
    });
  } catch (error) {
    return httpRefusal(error);
  }
}
