import { FlotillaError } from "../core/errors.ts";

/** A token bucket that holds one second's worth. */
export function rateLimiter(perSecond: number): () => void {
  const capacity = Math.max(perSecond, 1);
  let tokens = capacity;
  let filledAt = Date.now();
  return () => {
    const now = Date.now();
    tokens = Math.min(capacity, tokens + ((now - filledAt) * perSecond) / 1000);
    filledAt = now;
    if (tokens >= 1) {
      tokens--;
      return;
    }
    throw new FlotillaError(
      "rate_limited",
      `You sent one shard more than ${perSecond} requests a second, which is the limit (limits.requestsPerSecond).`,
      "Slow down and send it again.",
      { retryable: true, retryAfterMs: Math.ceil(((1 - tokens) * 1000) / perSecond) },
    );
  };
}
