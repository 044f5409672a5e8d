import { callerByFingerprint } from "../../../base/auth/index.ts";
import type { Env } from "../../../base/core/env.ts";
import type { Caller } from "../../../base/protocol/caller.ts";
import { authorizationServer, type Props, RESOURCE_METADATA, resourceAt } from "./provider.ts";

/** The provider's tokens are user:grant:secret, so keys and JWTs cost no look-up. */
const TOKEN = /^bearer +([0-9a-f]{32}:[\w-]{1,64}:[\w-]{1,64})$/i;

/** Who the request's OAuth token stands for, if it has a live one that was issued for this endpoint. */
export async function callerOfToken(request: Request, env: Env): Promise<Caller | undefined> {
  const token = TOKEN.exec(request.headers.get("authorization") ?? "")?.[1];
  const url = new URL(request.url);
  const resource = token && resourceAt(env, url);
  if (!token || !resource) return undefined;
  const valid = await authorizationServer(env, url).validateToken<Props>(resource, token, env);
  return valid ? callerByFingerprint(env, valid.props.fingerprint) : undefined;
}

/** Has a 401 say where to get a token (RFC 9728 §5.1). */
export function withChallenge(response: Response, request: Request, env: Env): Response {
  if (response.status !== 401) return response;
  const url = new URL(request.url);
  const resource = resourceAt(env, url);
  if (!resource) return response;
  const metadata = url.origin + RESOURCE_METADATA + new URL(resource).pathname;
  const error = request.headers.has("authorization") ? ', error="invalid_token"' : "";
  const challenged = new Response(response.body, response);
  challenged.headers.set(
    "www-authenticate",
    `Bearer realm="flotilla", resource_metadata="${metadata}"${error}`,
  );
  return challenged;
}
