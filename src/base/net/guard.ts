// The one guard for every URL that a caller or a model supplies.

import ipaddr from "ipaddr.js";
import { type Env, isLocal } from "../core/env.ts";
import { FlotillaError, messageOf } from "../core/errors.ts";
import { limitExceeded } from "../core/limits.ts";
import { SECOND } from "../core/time.ts";
import { watchBody } from "./watch-body.ts";

const MOST_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const INTERNAL_NAME = /^[^.]*$|\.(local|localdomain|internal|intranet|lan|home|corp|home\.arpa)$/;

/** `URL` has by now turned every spelling of an address (decimal, octal, hex, short) into the usual one. */
function rangeOf(hostname: string): string {
  const host = hostname.replace(/^\[|\]$|\.+$/g, "");
  if (host === "localhost" || host.endsWith(".localhost")) return "loopback";
  if (!ipaddr.isValid(host)) return INTERNAL_NAME.test(host) ? "internal" : "unicast";
  const address = ipaddr.process(host);
  // Outside 2000::/3, IPv6 has no public addresses, whatever else they are called.
  const isUnassigned = address.kind() === "ipv6" && !address.match(ipaddr.parseCIDR("2000::/3"));
  return address.range() === "unicast" && isUnassigned ? "reserved" : address.range();
}

function refused(problem: string): FlotillaError {
  return new FlotillaError("url_refused", `The URL is refused: ${problem}.`, "Give a public https URL.");
}

export function checkUrl(text: string | URL, env: Env): URL {
  const url = URL.parse(String(text));
  if (!url) throw refused("it is not a whole URL");
  if (url.username || url.password) throw refused("it holds a user name or password");
  const range = rangeOf(url.hostname);
  if (range === "loopback" && isLocal(env) && /^https?:$/.test(url.protocol)) return url;
  if (url.protocol !== "https:") throw refused(`it uses ${url.protocol.slice(0, -1)}, not https`);
  if (range !== "unicast") throw refused(`${url.hostname} is not a public address (${range})`);
  return url;
}

export interface FetchLimits {
  /** Of the response's body; 10 MB by default. */
  maxBytes?: number;
  /** For the whole exchange, body included; 20 seconds by default. */
  timeoutMs?: number;
}

/** `fetch`, with the URL and each redirect checked. `init.body` must be one that can be sent twice. */
export async function guardedFetch(
  env: Env,
  target: string | URL,
  init: RequestInit = {},
  { maxBytes = 10 * 1024 * 1024, timeoutMs = 20 * SECOND }: FetchLimits = {},
): Promise<Response> {
  let url = checkUrl(target, env);
  let request = init;
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(new Error(`no answer within ${timeoutMs} ms`)), timeoutMs);
  const signal = init.signal ? AbortSignal.any([init.signal, timeout.signal]) : timeout.signal;
  const done = () => clearTimeout(timer);
  try {
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const response = await fetch(url, { ...request, signal, redirect: "manual" });
      const location = REDIRECTS.has(response.status) && response.headers.get("location");
      // A POST that is followed as a GET would look delivered though its body went nowhere.
      const dropsBody = init.body !== undefined && response.status < 307;
      if (!location || dropsBody || init.redirect === "manual")
        return watchBody(response, { limit: { bytes: maxBytes, what: "The response" }, onEnd: done });
      await response.body?.cancel();
      const next = checkUrl(URL.parse(location, url.href) ?? location, env);
      // Any header may be a credential, and none is meant for another origin.
      if (next.origin !== url.origin) request = { ...request, headers: harmless(request.headers) };
      url = next;
    }
    throw limitExceeded("The number of redirects", MOST_REDIRECTS, "Give the final URL.");
  } catch (cause) {
    done();
    if (cause instanceof FlotillaError) throw cause;
    const message = `${url.origin} could not be reached: ${messageOf(cause)}.`;
    throw new FlotillaError("fetch_failed", message, "Check the URL.", { retryable: true, cause });
  }
}

function harmless(headers: HeadersInit | undefined): [string, string][] {
  return [...new Headers(headers)].filter(([name]) => /^(accept.*|content-type|user-agent)$/.test(name));
}
