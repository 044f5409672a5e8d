// Signed cards (§8.4). CARD_SIGNING_KEY holds a private JWK, or an array of them while one replaces another.
import { AgentCard, generateAgentCardSignature } from "@a2a-js/sdk";
import { calculateJwkThumbprint, importJWK, type JWK } from "jose";
import { type Env, setting } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";

export const JWKS_PATH = "/.well-known/jwks.json";

const ALGORITHMS: Record<string, string> = {
  "P-256": "ES256",
  "P-384": "ES384",
  Ed25519: "EdDSA",
  RSA: "RS256",
};

interface SigningKey {
  privateKey: CryptoKey;
  publicJwk: JWK & { kid: string; alg: string };
}

async function importKey(jwk: JWK): Promise<SigningKey> {
  const { kty, crv, x, y, n, e } = jwk;
  const usual = ALGORITHMS[crv ?? kty ?? ""];
  if (!usual || !jwk.d) throw new TypeError("not a private key");
  const alg = jwk.alg ?? usual;
  const kid = jwk.kid ?? (await calculateJwkThumbprint(jwk));
  return {
    privateKey: (await importJWK(jwk, alg)) as CryptoKey,
    publicJwk: { kty, crv, x, y, n, e, kid, alg, use: "sig" },
  };
}

let imported = { text: "[]", keys: [] as SigningKey[] };

export async function signingKeys(env: Env): Promise<SigningKey[]> {
  const text = setting(env, "CARD_SIGNING_KEY") ?? "[]";
  try {
    if (text !== imported.text)
      imported = { text, keys: await Promise.all([JSON.parse(text)].flat().map(importKey)) };
  } catch {
    // The parser's own message would quote the key.
    throw new FlotillaError(
      "invalid_setting",
      "CARD_SIGNING_KEY is not a private P-256, P-384, Ed25519 or RSA key as a JWK.",
      "Make one as docs/a2a.md shows, or unset it to serve unsigned cards.",
    );
  }
  return imported.keys;
}

export async function signaturesOf(card: object, baseUrl: string, env: Env): Promise<object[]> {
  // The official verifier loses `securitySchemes` from a card that the official client has decoded, and
  // keeps them in one that it is given as JSON. Each reading gets a signature, the full one first.
  const readings =
    "securitySchemes" in card ? [card as AgentCard, AgentCard.fromJSON(card)] : [card as AgentCard];
  const signed = (await signingKeys(env)).flatMap(({ privateKey, publicJwk: { alg, kid } }) =>
    readings.map(generateAgentCardSignature(privateKey, { alg, kid, typ: "JOSE", jku: baseUrl + JWKS_PATH })),
  );
  return (await Promise.all(signed)).flatMap(({ signatures }) => signatures);
}
