import {
  type AuthOptions,
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { guardedFetch } from "../../base/net/guard.ts";
import { kernelOf } from "../../kernel/run/internal.ts";
import { secretOf, urlOf } from "./definition.ts";
import type { Link } from "./link.ts";
import type { OAuthOptions } from "./types.ts";

interface Grant {
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  /** All that has been asked for so far, since asking for more must not lose the rest. */
  scope?: string;
}

/** A sign-in that waits for the person. */
interface Pending {
  url: string;
  state: string;
  verifier: string;
  discovery: OAuthDiscoveryState;
  client?: StoredOAuthClientInformation;
  /** Answers that were not the address that was asked for. */
  misses: number;
}

/** Sign-ins for one step, so that a server which is never satisfied cannot ask for ever. */
const MAX_SIGN_INS = 3;
const MAX_MISSES = 3;

/** Refreshing twice at once would spend a rotating refresh token twice, so a task's renewals queue up. */
const newRenewals = () => ({ last: Promise.resolve() });

/** OAuth for one step. Tokens stay out of the task's log, which its owner and the traces can read. */
export class Authorization {
  readonly #link: Link;
  readonly #options: OAuthOptions;
  readonly #grantKey: string;
  readonly #stepKey: string;

  constructor(link: Link, options: OAuthOptions) {
    this.#link = link;
    this.#options = options;
    const { caller, id } = link.task;
    this.#grantKey = `mcp-oauth ${link.server.name} ${link.url} ${caller.stranger ? id : ""}`;
    this.#stepKey = `mcp-sign-in ${link.step.idempotencyKey}`;
  }

  get #grant(): Grant {
    const { step, memo } = this.#link;
    return (this.#options.redirectUrl ? step.memory.get(this.#grantKey) : (memo.grant as Grant)) ?? {};
  }

  #update(change: Grant): void {
    const grant = { ...this.#grant, ...change };
    if (this.#options.redirectUrl) this.#link.step.memory.set(this.#grantKey, grant);
    else this.#link.memo.grant = grant;
  }

  get #signIns(): { count: number; pending?: Pending } {
    return this.#link.step.memory.get(this.#stepKey) ?? { count: 0 };
  }

  /** The token to send, if any. Pauses the task while a person has yet to sign in. */
  async token(): Promise<string | undefined> {
    const { count, pending } = this.#signIns;
    if (pending) await this.#finish(count, pending);
    return this.#grant.tokens?.access_token;
  }

  /** Acts on a 401 or a 403 that `sent` got. Resolves to whether the request is worth making again. */
  async renew(response: Response, sent: string | undefined): Promise<boolean> {
    const { resourceMetadataUrl, scope, error } = extractWWWAuthenticateParams(response);
    const needsMore = response.status === 403 && error === "insufficient_scope";
    const { count } = this.#signIns;
    if (!(response.status === 401 || needsMore) || count >= MAX_SIGN_INS) return false;
    const { task, step } = this.#link;
    const renew = async () => {
      if (this.#grant.tokens?.access_token !== sent) return;
      this.#update({
        scope: scope && computeScopeUnion(this.#grant.scope, this.#grant.tokens?.scope, scope),
      });
      const flow: Partial<Pending> = { state: crypto.randomUUID(), client: this.#grant.client, misses: 0 };
      await this.#run(flow, { resourceMetadataUrl, forceReauthorization: needsMore });
      step.memory.set(this.#stepKey, { count: count + 1, pending: flow.url ? flow : undefined });
    };
    const renewals = kernelOf(task).local(newRenewals);
    renewals.last = renewals.last.then(renew, renew);
    await renewals.last;
    return true;
  }

  async #finish(count: number, pending: Pending): Promise<void> {
    const { server, step, memo } = this.#link;
    for (; pending.misses < MAX_MISSES; pending.misses++) {
      const answer = step.ask(`sign-in ${count} ${pending.misses}`, {
        kind: "auth",
        url: pending.url,
        text:
          (pending.misses > 0 ? "That was not the address for this sign-in. " : "") +
          `Sign in to ${server.name} at ${pending.url} and answer with the address of the page that you land on.`,
      });
      const address = answer?.content.text.match(/https?:\/\/[^\s<>"]+/)?.[0];
      const query = URL.parse(address ?? "")?.searchParams;
      if (query?.get("state") !== pending.state) continue;
      step.memory.set(this.#stepKey, { count });
      const authorizationCode = query.get("code");
      if (!authorizationCode) throw this.#failure("it was refused.");
      await this.#run(pending, { authorizationCode, iss: query.get("iss") ?? undefined });
      // The person may have signed in as someone else than before.
      memo.handshake = memo.tools = undefined;
      return;
    }
    throw this.#failure("no answer held the address that the sign-in led to.");
  }

  /** One leg of the SDK's flow. What the next leg needs is gathered in `flow`. */
  async #run(flow: Partial<Pending>, leg: Partial<AuthOptions>): Promise<void> {
    const { server, task, step, url } = this.#link;
    const { clientId, clientSecret, issuer, clientMetadataUrl, scope } = this.#options;
    const redirectUrl =
      this.#options.redirectUrl && urlOf(server, task.env, this.#options.redirectUrl, "oauth.redirectUrl");
    const configured = clientId && {
      client_id: clientId,
      client_secret: clientSecret && secretOf(server, task.env, clientSecret),
      issuer,
    };
    const provider: OAuthClientProvider = {
      redirectUrl,
      clientMetadataUrl,
      clientMetadata: {
        client_name: task.agent,
        redirect_uris: redirectUrl ? [redirectUrl] : [],
        grant_types: redirectUrl ? ["authorization_code", "refresh_token"] : ["client_credentials"],
        response_types: ["code"],
        scope,
      },
      state: () => flow.state as string,
      clientInformation: () => configured || flow.client,
      // Without this the SDK refuses to show a configured client to another issuer.
      saveClientInformation: configured
        ? undefined
        : (client) => {
            flow.client = client;
            this.#update({ client });
          },
      tokens: () => this.#grant.tokens,
      saveTokens: (tokens) => this.#update({ tokens, client: flow.client }),
      invalidateCredentials: (what) => {
        if (what === "client") flow.client = undefined;
        this.#update({ tokens: undefined, client: flow.client });
      },
      prepareTokenRequest: redirectUrl
        ? undefined
        : (scope) => new URLSearchParams({ grant_type: "client_credentials", ...(scope && { scope }) }),
      redirectToAuthorization: (address) => void Object.assign(flow, { url: address.href }),
      saveCodeVerifier: (verifier) => void Object.assign(flow, { verifier }),
      codeVerifier: () => flow.verifier as string,
      // Kept for one sign-in only, so that a server which moves to another issuer is followed.
      saveDiscoveryState: (discovery) => void Object.assign(flow, { discovery }),
      discoveryState: () => flow.discovery,
    };
    try {
      await auth(provider, {
        ...leg,
        serverUrl: url,
        scope: this.#grant.scope,
        fetchFn: (url, init) => guardedFetch(task.env, String(url), { ...init, signal: step.signal }),
      });
    } catch (error) {
      throw this.#failure(messageOf(error));
    }
    if (flow.url && !/^https?:/.test(flow.url)) throw this.#failure("its sign-in page is not a web address.");
  }

  #failure(reason: string): FlotillaError {
    return new FlotillaError(
      "mcp_unauthorized",
      `Signing in to the MCP server "${this.#link.server.name}" failed: ${reason}`,
      "Send the request again to sign in anew, or check the oauth given to mcpServer().",
    );
  }
}
