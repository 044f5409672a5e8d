import type { FetchLike } from "@modelcontextprotocol/client";
import { FlotillaError } from "../../base/core/errors.ts";
import { LIMITS } from "../../base/core/limits.ts";
import { watchBody } from "../../base/net/watch-body.ts";
import { Refusal } from "./failures.ts";
import type { Link } from "./link.ts";

export interface Http {
  fetch: FetchLike;
  /** Settles once the standalone stream is open, or has failed to open. */
  listening?: Promise<unknown>;
}

/** The SDK's `fetch`: it adds the credentials, and calls `fail` on a refusal or an answer that is too big. */
export function httpOver(link: Link, accessToken: string | undefined, fail: (error: Error) => void): Http {
  const send: FetchLike = async (url, init) => {
    const headers = new Headers(init?.headers);
    for (const [name, value] of link.headers) headers.set(name, value);
    if (accessToken) headers.set("authorization", `Bearer ${accessToken}`);
    const response = await link.fetch(url, { ...init, headers });
    if (init?.method === "POST" && [401, 403, 429].includes(response.status)) {
      await response.body?.cancel();
      const refusal = new Refusal(response);
      fail(refusal);
      throw refusal;
    }
    return watchBody(response, {
      limit: { bytes: LIMITS.bodyBytes, what: `The answer of the MCP server "${link.server.name}"` },
      onChunk: link.rounded.scanner(),
      onError: (error) => void (error instanceof FlotillaError && fail(error)),
    });
  };

  const http: Http = {
    async fetch(url, init) {
      if (init?.method !== "GET" || new Headers(init.headers).has("last-event-id")) return send(url, init);
      // The standalone stream would mix up the questions of calls that share a session.
      if (!link.server.listen) return new Response(null, { status: 405 });
      const opening = send(url, init);
      http.listening = opening.catch(() => {});
      return opening;
    },
  };
  return http;
}
