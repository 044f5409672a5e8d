// JWTs from an OpenID Connect issuer.
import {
  createRemoteJWKSet,
  decodeJwt,
  errors,
  type JWTPayload,
  type JWTVerifyGetKey,
  jwtVerify,
} from "jose";
import { type Env, isLocal, setting } from "../core/env.ts";
import { FlotillaError, messageOf } from "../core/errors.ts";
import { logEvent } from "../core/log.ts";
import type { Caller } from "../protocol/caller.ts";

const ALLOW_CLAIM = "flotilla_allow";
const CLOCK_TOLERANCE_S = 30;
const DISCOVERY_TIMEOUT_MS = 5000;

export function discoveryUrl(issuer: string): string {
  return `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
}

function badSetting(problem: string): FlotillaError {
  return new FlotillaError(
    "invalid_setting",
    problem,
    "Set JWT_ISSUER to the issuer's https URL, and JWT_AUDIENCE to the audience of this fleet's tokens.",
  );
}

function issuerDown(cause: unknown): FlotillaError {
  logEvent("error", "issuer_unreachable", { message: messageOf(cause) });
  return new FlotillaError(
    "unavailable",
    "The token issuer's keys could not be read.",
    "Try again shortly.",
    {
      retryable: true,
    },
  );
}

function badToken(problem: string): FlotillaError {
  return new FlotillaError(
    "unauthenticated",
    `The token is not valid: ${problem}.`,
    "Get a new one from its issuer.",
  );
}

function secureUrl(env: Env, what: string, text: unknown): URL {
  const url = URL.parse(String(text));
  if (url?.protocol === "https:" || (url?.protocol === "http:" && isLocal(env))) return url;
  throw badSetting(`${what} is not an https URL.`);
}

async function discoverJwks(env: Env, issuer: string): Promise<URL> {
  const url = secureUrl(env, "JWT_ISSUER", discoveryUrl(issuer));
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(DISCOVERY_TIMEOUT_MS) });
    if (!response.ok) throw new Error(`${url} answered ${response.status}`);
    return secureUrl(env, "Its jwks_uri", (await response.json<{ jwks_uri?: unknown }>()).jwks_uri);
  } catch (cause) {
    throw issuerDown(cause);
  }
}

/** Holds finished look-ups only: a Worker's request cannot wait for another request's I/O. */
const keySets = new Map<string, JWTVerifyGetKey>();

async function keySetOf(env: Env, issuer: string): Promise<JWTVerifyGetKey> {
  const stated = setting(env, "JWT_JWKS_URL");
  const keySet =
    keySets.get(stated ?? issuer) ??
    createRemoteJWKSet(stated ? secureUrl(env, "JWT_JWKS_URL", stated) : await discoverJwks(env, issuer));
  keySets.set(stated ?? issuer, keySet);
  return async (header, token) => {
    try {
      return await keySet(header, token);
    } catch (cause) {
      const { JWKSNoMatchingKey, JWKSMultipleMatchingKeys, JOSENotSupported } = errors;
      const tokensFault = [JWKSNoMatchingKey, JWKSMultipleMatchingKeys, JOSENotSupported];
      throw tokensFault.some((kind) => cause instanceof kind) ? cause : issuerDown(cause);
    }
  };
}

/** Once `JWT_ALLOW_CLAIM` names a claim, a token without it may call nothing. */
function allowedBy(env: Env, claims: JWTPayload): string[] | undefined {
  const required = setting(env, "JWT_ALLOW_CLAIM");
  const claim = claims[required ?? ALLOW_CLAIM];
  if (claim === undefined && !required) return undefined;
  const names = typeof claim === "string" ? claim.split(/[\s,]+/) : Array.isArray(claim) ? claim : [];
  return names.filter((name) => typeof name === "string");
}

/** The token's caller, or nothing if tokens are not configured or this is no JWT. */
export async function verifyToken(env: Env, token: string): Promise<Caller | undefined> {
  const issuer = setting(env, "JWT_ISSUER");
  if (!issuer || token.split(".").length !== 3) return undefined;
  // Without an audience, a token made for any other service of the same issuer would get in.
  const audience = setting(env, "JWT_AUDIENCE");
  if (!audience) throw badSetting("JWT_ISSUER is set and JWT_AUDIENCE is not.");
  try {
    // Some issuers end their name with a slash, which is easily left off the setting.
    if (discoveryUrl(String(decodeJwt(token).iss)) !== discoveryUrl(issuer))
      throw badToken("it has another issuer");
    const { payload } = await jwtVerify(token, await keySetOf(env, issuer), {
      audience: audience.split(/[\s,]+/),
      requiredClaims: ["exp"],
      clockTolerance: CLOCK_TOLERANCE_S,
    });
    if (typeof payload.sub !== "string" || !payload.sub) throw badToken("it has no subject");
    const id = `${payload.iss}#${payload.sub}`;
    const allow = allowedBy(env, payload);
    return allow ? { id, allow } : { id };
  } catch (error) {
    throw error instanceof FlotillaError ? error : badToken(messageOf(error));
  }
}
