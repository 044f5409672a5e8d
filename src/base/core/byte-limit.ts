// An isolate has 128 MB for all its requests and objects, and a large payload is copied several times on
// its way. So each stage that copies one has a limit, kept in a module so that the whole isolate shares it.
import { FlotillaError } from "./errors.ts";
import { pause, SECOND } from "./time.ts";

/** A payload smaller than this counts against no limit. */
export const LARGE_BYTES = 128 * 1024;
/** Room for one request of the largest size, and for 4 MB of others. */
const CAPACITY = 20 * 1024 * 1024;
const MOST_COUNTED = 16 * 1024 * 1024;
/** A request that is canceled or an object that is reset releases nothing, so a lease lapses unless renewed. */
const RENEW_MS = 5 * SECOND;
export const POLL_MS = 25;

export interface Lease {
  release(): void;
}

export const NO_LEASE: Lease = { release() {} };

export class ByteLimit {
  readonly #taken = new Set<{ bytes: number; until: number }>();

  tryTake(bytes: number): Lease | undefined {
    if (!(bytes >= LARGE_BYTES)) return NO_LEASE;
    const own = { bytes: Math.min(bytes, MOST_COUNTED), until: Date.now() + 3 * RENEW_MS };
    let total = own.bytes;
    for (const other of this.#taken) {
      if (other.until < Date.now()) this.#taken.delete(other);
      else total += other.bytes;
    }
    if (total > CAPACITY) return undefined;
    this.#taken.add(own);
    const renewal = setInterval(() => {
      own.until = Date.now() + 3 * RENEW_MS;
      this.#taken.add(own);
    }, RENEW_MS);
    return {
      release: () => {
        clearInterval(renewal);
        this.#taken.delete(own);
      },
    };
  }

  /** Polls, since one request cannot wait for another's promise. Past `patienceMs` it throws `unavailable`. */
  async take(bytes: number, patienceMs: number): Promise<Lease> {
    for (const end = Date.now() + patienceMs; ; await pause(POLL_MS)) {
      const lease = this.tryTake(bytes);
      if (lease) return lease;
      if (Date.now() < end) continue;
      const message = "The agent is busy with other large messages, and has no memory left for this one.";
      throw new FlotillaError("unavailable", message, "Send it again shortly.", {
        retryable: true,
        retryAfterMs: SECOND,
      });
    }
  }

  async during<T>(bytes: number, patienceMs: number, work: () => Promise<T>): Promise<T> {
    const lease = this.tryTake(bytes) ?? (await this.take(bytes, patienceMs));
    return work().finally(lease.release);
  }
}
