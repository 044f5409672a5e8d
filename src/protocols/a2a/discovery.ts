// The card and its keys, which anyone may read and cache (§8.2, §8.6).
import type { Env } from "../../base/core/env.ts";
import { digest } from "../../base/core/hash.ts";
import type { AgentDescription } from "../../base/protocol/operations.ts";
import { buildCard, unsignedCard } from "./card.ts";
import { signingKeys } from "./signing.ts";
import { requestedVersion } from "./version.ts";

const SHARED = { "cache-control": "public, max-age=300", "access-control-allow-origin": "*" };
const MAX_CARDS = 32;

/** By ETag. A Worker is not told when it was deployed, so `since` is when this isolate first served the card. */
const served = new Map<string, { body: string; since: string }>();

/** RFC 9110 §13.1.3: a date counts only where there is no ETag to compare. */
function isCached({ headers }: Request, tag: string, since: string): boolean {
  const tags = headers.get("if-none-match");
  if (tags) return tags === "*" || tags.includes(`"${tag}"`);
  return Date.parse(headers.get("if-modified-since") ?? "") >= Date.parse(since);
}

async function publicKeys(env: Env): Promise<object[]> {
  return (await signingKeys(env)).map(({ publicJwk }) => publicJwk);
}

export async function serveCard(
  request: Request,
  agent: AgentDescription,
  base: string,
  env: Env,
): Promise<Response> {
  // A client of a later version reads from the card which ones we speak.
  const version = requestedVersion(request) ?? "1.0";
  // The tag is weak, and leaves the signatures out, because no two ECDSA signatures are alike.
  const tag = digest(JSON.stringify([unsignedCard(agent, base, env, version), await publicKeys(env)]));
  const card = served.get(tag) ?? {
    body: JSON.stringify(await buildCard(agent, base, env, version)),
    since: new Date().toUTCString(),
  };
  if (served.size >= MAX_CARDS) served.clear();
  served.set(tag, card);
  const headers = { ...SHARED, etag: `W/"${tag}"`, "last-modified": card.since, vary: "A2A-Version" };
  if (isCached(request, tag, card.since)) return new Response(null, { status: 304, headers });
  return new Response(card.body, { headers: { ...headers, "content-type": "application/json" } });
}

export async function serveJwks(env: Env): Promise<Response> {
  return Response.json({ keys: await publicKeys(env) }, { headers: SHARED });
}
