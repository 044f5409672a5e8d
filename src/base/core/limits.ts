import { FlotillaError } from "./errors.ts";

/** Fixed limits on a request. `docs/limits.md` states them. */
export const LIMITS = {
  /** Room for a 10 MB file in base64. */
  bodyBytes: 16 * 1024 * 1024,
  jsonDepth: 64,
  parts: 1000,
  idLength: 256,
  pushConfigs: 10,
} as const;

export function limitExceeded(what: string, limit: number | string, next: string): FlotillaError {
  return new FlotillaError("limit_exceeded", `${what} is over the limit of ${limit}.`, next);
}
