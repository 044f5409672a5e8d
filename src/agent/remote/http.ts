import type { Env } from "../../base/core/env.ts";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { type FetchLimits, guardedFetch } from "../../base/net/guard.ts";
import { watchBody } from "../../base/net/watch-body.ts";
import { httpFailure, unreachable } from "./errors.ts";

function lost(agent: string, error: unknown): FlotillaError {
  if (!(error instanceof FlotillaError)) return unreachable(agent, messageOf(error));
  return error.retryable ? unreachable(agent, messageOf(error.cause)) : error;
}

/** `agent` is the address that errors name. */
export async function request(
  env: Env,
  agent: string,
  url: string,
  init: RequestInit,
  limits: FetchLimits,
): Promise<Response> {
  const response = await guardedFetch(env, url, init, limits).catch((error) =>
    Promise.reject(lost(agent, error)),
  );
  const failure = httpFailure(agent, response);
  // A body that breaks off must fail as retryable, or its reader would take it for a malformed answer.
  if (!failure) return watchBody(response, { onError: (error) => lost(agent, error) });
  await response.body?.cancel();
  throw failure;
}
