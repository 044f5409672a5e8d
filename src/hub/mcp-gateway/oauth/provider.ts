import { OAuthAuthorizationServer, OAuthError } from "@cloudflare/workers-oauth-provider";
import { localhostAllowedHostnames } from "@modelcontextprotocol/server";
import { callerByFingerprint } from "../../../base/auth/index.ts";
import type { Env } from "../../../base/core/env.ts";
import { boundNames } from "../../../base/fleet/bindings.ts";

export const PATHS = { authorize: "/oauth/authorize", token: "/oauth/token", register: "/oauth/register" };
export const RESOURCE_METADATA = "/.well-known/oauth-protected-resource";

/** All that a grant holds. Rights are read from `API_KEYS` at each use, so they follow the key. */
export interface Props {
  fingerprint: string;
}

/** Every endpoint that a token can be for. None if OAuth is off: it needs storage, and https or loopback. */
export function resourcesOf(env: Env, { origin, protocol, hostname }: URL): string[] {
  if (!env.OAUTH_KV || (protocol !== "https:" && !localhostAllowedHostnames().includes(hostname))) return [];
  const paths = [
    "",
    ...boundNames(env, "AGENT").map((name) => `/agents/${name}`),
    ...boundNames(env, "TOOLS").map((name) => `/tools/${name}`),
  ];
  return paths.map((path) => `${origin}${path}/mcp`);
}

/** The resource at `path`, if OAuth is on and there is one. */
export function resourceAt(env: Env, url: URL, path = url.pathname): string | undefined {
  return resourcesOf(env, url).find((resource) => resource === url.origin + path.replace(/\/$/, ""));
}

/** Made for each request, since the hub learns its own address only from one. */
export function authorizationServer(
  env: Env,
  url: URL,
  options?: { clientRegistrationTTL: number },
): OAuthAuthorizationServer<Env> {
  const { origin } = url;
  return new OAuthAuthorizationServer<Env>({
    ...options,
    issuer: origin,
    resources: resourcesOf(env, url),
    defaultResource: `${origin}/mcp`,
    authorizeEndpoint: origin + PATHS.authorize,
    tokenEndpoint: origin + PATHS.token,
    clientRegistrationEndpoint: origin + PATHS.register,
    clientIdMetadataDocumentEnabled: true,
    tokenExchangeCallback({ props }) {
      if (callerByFingerprint(env, (props as Props).fingerprint)) return;
      throw new OAuthError("invalid_grant", { description: "The key behind this grant has been withdrawn." });
    },
  });
}
