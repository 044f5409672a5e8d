import { Buffer } from "node:buffer";
import type { AgentCard } from "@a2a-js/sdk";
import { type Env, setting } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import type { FoundCard } from "./card.ts";
import type { RemoteOptions } from "./options.ts";

/** The first scheme that the card requires, or else offers, and that one secret in a header can meet. */
export function headerFor(card: AgentCard, secret: string): Record<string, string> {
  const required = card.securityRequirements.flatMap(({ schemes }) => Object.keys(schemes));
  for (const name of [...required, ...Object.keys(card.securitySchemes)]) {
    const scheme = card.securitySchemes[name]?.scheme;
    if (scheme?.$case === "apiKeySecurityScheme") {
      if (scheme.value.location === "header") return { [scheme.value.name]: secret };
    } else if (scheme?.$case === "httpAuthSecurityScheme" && /^basic$/i.test(scheme.value.scheme)) {
      return { authorization: `Basic ${Buffer.from(secret).toString("base64")}` };
    } else if (scheme && scheme.$case !== "mtlsSecurityScheme") break;
  }
  return { authorization: `Bearer ${secret}` };
}

/** The header for a request to `target`, which the card of the agent at `url` named. */
export function credentialFor(
  env: Env,
  { url, card }: FoundCard,
  options: RemoteOptions,
  target: string,
): Record<string, string> {
  if (!options.secret) return {};
  const secret = setting(env, options.secret);
  if (!secret) {
    throw new FlotillaError(
      "invalid_setting",
      `The secret ${options.secret}, for the agent at ${url}, is not set.`,
      "Add it to .dev.vars, or to the deployed Worker's secrets.",
    );
  }
  const { origin } = new URL(target);
  if (![url, ...(options.trustedOrigins ?? [])].some((trusted) => new URL(trusted).origin === origin)) {
    throw new FlotillaError(
      "untrusted_origin",
      `The card of ${url} sends calls to ${origin}, which is not trusted with its credential.`,
      "If that is right, list the origin in remoteAgent's trustedOrigins.",
    );
  }
  return options.header ? { [options.header]: secret } : headerFor(card, secret);
}
