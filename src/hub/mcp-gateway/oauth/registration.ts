// Anyone may register a client, and a registration is stored. So it is small, each address may make only a
// few, and it lapses within a day unless it is given a token, at which the provider renews it for 90 days.

import type { Env } from "../../../base/core/env.ts";
import { FlotillaError } from "../../../base/core/errors.ts";
import { RateLimit } from "../../../base/core/rate.ts";
import { HOUR, SECOND } from "../../../base/core/time.ts";
import { senderOf } from "../../../base/net/address.ts";
import { readBytes } from "../../../protocols/a2a/index.ts";
import { authorizationServer } from "./provider.ts";

const MOST_BYTES = 4096;
const PER_HOUR = 30;
const UNUSED_SECONDS = 24 * 60 * 60;
const TOO_MANY = `One address may register ${PER_HOUR} clients an hour.`;

/** KV's count is shared by all isolates but lags. This one is exact, and stops a burst. */
const inIsolate = new RateLimit(PER_HOUR, HOUR, TOO_MANY);

async function countRegistration(kv: KVNamespace, sender: string): Promise<void> {
  inIsolate.take(sender);
  const key = `registrations:${sender}:${Math.floor(Date.now() / HOUR)}`;
  const count = Number(await kv.get(key));
  if (count >= PER_HOUR) {
    const retryAfterMs = HOUR - (Date.now() % HOUR);
    throw new FlotillaError("rate_limited", TOO_MANY, "Try again later.", { retryable: true, retryAfterMs });
  }
  // KV refuses a second write to a key within a second, which is no reason to refuse the client.
  await kv.put(key, String(count + 1), { expirationTtl: HOUR / SECOND }).catch(() => {});
}

export async function register(request: Request, env: Env, ctx: ExecutionContext): Promise<Response> {
  const server = authorizationServer(env, new URL(request.url), { clientRegistrationTTL: UNUSED_SECONDS });
  if (request.method !== "POST") return server.fetch(request, env, ctx);
  const body = await readBytes(request, MOST_BYTES);
  await countRegistration(env.OAUTH_KV as KVNamespace, senderOf(request));
  const response = await server.fetch(new Request(request, { body }), env, ctx);
  if (response.status !== 201) return response;
  // The secret lives as long as the client is in use, which is longer than the provider has just been told.
  const client = await response.json<{ client_secret?: string }>();
  return Response.json(client.client_secret ? { ...client, client_secret_expires_at: 0 } : client, response);
}
