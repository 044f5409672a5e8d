import type { JSONWebKeySet } from "jose";
import type { Env } from "../../base/core/env.ts";

/** An agent's base URL or its card's, or a function that reads one from the settings. */
export type RemoteUrl = string | ((env: Env) => string | undefined);

export interface RemoteOptions {
  /** The name of the secret that holds this agent's credential. */
  secret?: string;
  /** The header that carries the credential as it is. By default the card's security schemes decide. */
  header?: string;
  /** Origins other than the URL's own that the card may send the credential to. */
  trustedOrigins?: string[];
  /** The keys, or their URL, of which one must have signed the card. */
  jwks?: string | JSONWebKeySet;
  /** The URIs of the extensions to activate. */
  extensions?: string[];
}
