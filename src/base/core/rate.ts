import { FlotillaError } from "./errors.ts";

/** Past this many senders the one that was heard from longest ago is forgotten. */
const MOST_BUCKETS = 10_000;

/** A token bucket for each sender, which holds one period's worth. */
export class RateLimit {
  readonly #count: number;
  readonly #periodMs: number;
  readonly #problem: string;
  readonly #buckets = new Map<string, { tokens: number; filledAt: number }>();

  constructor(count: number, periodMs: number, problem: string) {
    this.#count = count;
    this.#periodMs = periodMs;
    this.#problem = problem;
  }

  /** Throws `rate_limited` if the sender has had their share. */
  take(sender = ""): void {
    const now = Date.now();
    const capacity = Math.max(this.#count, 1);
    const perMs = this.#count / this.#periodMs;
    const bucket = this.#buckets.get(sender) ?? { tokens: capacity, filledAt: now };
    bucket.tokens = Math.min(capacity, bucket.tokens + (now - bucket.filledAt) * perMs);
    bucket.filledAt = now;
    this.#buckets.delete(sender);
    const [oldest = sender] = this.#buckets.set(sender, bucket).keys();
    if (this.#buckets.size > MOST_BUCKETS) this.#buckets.delete(oldest);
    if (bucket.tokens >= 1) bucket.tokens--;
    else {
      const options = { retryable: true, retryAfterMs: Math.ceil((1 - bucket.tokens) / perMs) };
      throw new FlotillaError("rate_limited", this.#problem, "Slow down and send it again.", options);
    }
  }
}
