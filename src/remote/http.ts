import type { Env } from "../core/env.ts";
import { FlotillaError, messageOf } from "../core/errors.ts";
import { limitExceeded } from "../core/limits.ts";
import { checkUrl, type FetchLimits, guardedFetch } from "../net/guard.ts";
import { httpFailure, unreachable } from "./errors.ts";

type Limits = Required<FetchLimits>;

/** As `guardedFetch`, which reads a body whole before it gives any of it. */
async function openStream(env: Env, url: string, init: RequestInit, limits: Limits): Promise<Response> {
  const timeout = AbortSignal.timeout(limits.timeoutMs);
  const signal = init.signal ? AbortSignal.any([init.signal, timeout]) : timeout;
  const response = await fetch(checkUrl(url, env), { ...init, signal, redirect: "manual" });
  let bytes = 0;
  const bounded = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes <= limits.maxBytes) return controller.enqueue(chunk);
      throw limitExceeded("The stream", `${limits.maxBytes} bytes`, "Ask for something smaller.");
    },
  });
  return new Response(response.body?.pipeThrough(bounded), response);
}

/** `agent` is the address that errors name. */
export async function request(
  env: Env,
  agent: string,
  url: string,
  init: RequestInit,
  limits: Limits,
): Promise<Response> {
  const send = new Headers(init.headers).get("accept") === "text/event-stream" ? openStream : guardedFetch;
  const response = await send(env, url, init, limits).catch((error) => {
    if (!(error instanceof FlotillaError)) throw unreachable(agent, messageOf(error));
    throw error.retryable ? unreachable(agent, messageOf(error.cause)) : error;
  });
  const failure = httpFailure(agent, response);
  if (!failure) return response;
  await response.body?.cancel();
  throw failure;
}
