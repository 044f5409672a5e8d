// Finds an outside agent's card, checks it and keeps it for as long as it allows (A2A §8).
import { AgentCard, verifyAgentCardSignature } from "@a2a-js/sdk";
import { isLegacyAgentCard, parseLegacyAgentCard } from "@a2a-js/sdk/compat/v0_3/client";
import type { JSONWebKeySet } from "jose";
import type { Env } from "../../base/core/env.ts";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import type { AgentDescription } from "../../base/protocol/operations.ts";
import { CARD_PATH, SCHEMAS_EXTENSION } from "../../protocols/a2a/card.ts";
import { isObject } from "../../protocols/a2a/protojson.ts";
import { request } from "./http.ts";
import type { RemoteOptions } from "./options.ts";

const FETCH_LIMITS = { maxBytes: 1024 * 1024, timeoutMs: 10_000 };
const DEFAULT_MAX_AGE_S = 300;
const LONGEST_MAX_AGE_S = 3600;

/** A card, and the address that it was asked for at. */
export interface FoundCard {
  url: string;
  card: AgentCard;
}

export interface CachedCard extends FoundCard {
  etag: string | null;
  expiresAt: number;
}

function badCard(url: string, problem: string): FlotillaError {
  return new FlotillaError(
    "invalid_card",
    `The card at ${url} cannot be used: ${problem}.`,
    "Check the URL and the options given to remoteAgent.",
  );
}

export function cardUrlOf(url: string): string {
  const parsed = new URL(url);
  if (!parsed.pathname.endsWith(".json")) parsed.pathname = parsed.pathname.replace(/\/$/, "") + CARD_PATH;
  return parsed.href;
}

function expiryOf({ headers }: Response): number {
  const control = headers.get("cache-control") ?? "";
  const maxAge = /no-cache|no-store/i.test(control)
    ? 0
    : (/max-age=(\d+)/i.exec(control)?.[1] ?? DEFAULT_MAX_AGE_S);
  return Date.now() + Math.min(Number(maxAge), LONGEST_MAX_AGE_S) * 1000;
}

/** The card's own `jku` is never followed: whoever could forge the card could forge that too. */
async function verify(
  env: Env,
  url: string,
  json: object,
  jwks: NonNullable<RemoteOptions["jwks"]>,
): Promise<void> {
  if (isLegacyAgentCard(json)) throw new Error("it is a 0.3 card, whose signature does not cover its URL");
  const { keys } =
    typeof jwks === "string"
      ? await (await request(env, url, jwks, {}, FETCH_LIMITS)).json<JSONWebKeySet>()
      : jwks;
  const check = verifyAgentCardSignature(async (kid) => {
    const key = keys.find((candidate) => candidate.kid === kid);
    if (key) return key;
    throw new Error(`no key has the id ${kid}`);
  });
  // The official signer covers `securitySchemes` only if it was given the card as JSON.
  await check(json as AgentCard).catch(() => check(AgentCard.fromJSON(json)));
}

export function decodeCard(json: object): AgentCard {
  const card = isLegacyAgentCard(json) ? parseLegacyAgentCard(json) : AgentCard.fromJSON(json);
  if (!card.name || card.supportedInterfaces.length === 0) throw new Error("it has no name or no interface");
  return card;
}

export async function discover(
  env: Env,
  url: string,
  options: RemoteOptions,
  cached?: CachedCard,
): Promise<CachedCard> {
  const known = cached?.url === url ? cached : undefined;
  if (known && Date.now() < known.expiresAt) return known;
  const cardUrl = cardUrlOf(url);
  const headers = { "a2a-version": "1.0", ...(known?.etag && { "if-none-match": known.etag }) };
  const response = await request(env, url, cardUrl, { headers }, FETCH_LIMITS);
  if (known && response.status === 304) return { ...known, expiresAt: expiryOf(response) };
  try {
    const text = await response.text();
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const json: unknown = JSON.parse(text);
    if (!isObject(json)) throw new Error("it is not a JSON object");
    if (options.jwks) await verify(env, url, json, options.jwks);
    return { url, card: decodeCard(json), etag: response.headers.get("etag"), expiresAt: expiryOf(response) };
  } catch (error) {
    throw error instanceof FlotillaError ? error : badCard(cardUrl, messageOf(error).replace(/\.$/, ""));
  }
}

export function describe(card: AgentCard): AgentDescription {
  const extensions = card.capabilities?.extensions ?? [];
  const { inputSchema, outputSchema } = extensions.find(({ uri }) => uri === SCHEMAS_EXTENSION)?.params ?? {};
  return {
    name: card.name,
    description: card.description,
    version: card.version,
    access: card.securityRequirements.length > 0 ? "keys" : "public",
    skills: card.skills.map(({ securityRequirements: _, ...skill }) => skill),
    extendedSkills: [],
    extensions: extensions.filter(({ uri }) => uri !== SCHEMAS_EXTENSION),
    inputModes: card.defaultInputModes,
    outputModes: card.defaultOutputModes,
    inputSchema: isObject(inputSchema) ? inputSchema : undefined,
    outputSchema: isObject(outputSchema) ? outputSchema : undefined,
    pushNotifications: card.capabilities?.pushNotifications ?? false,
    delegates: [],
    toolServers: [],
  };
}
