// The limit on requests in flight to one server, for all the objects of an isolate. Calls wait in order of arrival.
import type { Link } from "./link.ts";

/** A waiting call also looks for itself this often, since a slot that expires wakes nobody. */
const LOOK_MS = 500;

/** An object that is reset gives up neither its slots nor its places in line, so both expire. */
interface Place {
  expiresAt: number;
  /** Resolves a promise of the call's own, so the runtime continues the call in the object that made it. */
  wake?(): void;
}

class Slots {
  readonly #held = new Set<Place>();
  readonly #line = new Set<Place>();

  /** Joins the line, and takes a slot if it is this call's turn. */
  tryTake(place: Place, concurrency: number): boolean {
    place.expiresAt = Date.now() + 4 * LOOK_MS;
    this.#line.add(place);
    if (!this.#next(concurrency).includes(place)) return false;
    this.#line.delete(place);
    this.#held.add(place);
    return true;
  }

  leave(place: Place, concurrency: number): void {
    this.#held.delete(place);
    this.#line.delete(place);
    for (const next of this.#next(concurrency)) next.wake?.();
  }

  /** Those at the head of the line for whom there is room. */
  #next(concurrency: number): Place[] {
    const now = Date.now();
    for (const place of this.#held) if (place.expiresAt < now) this.#held.delete(place);
    const next: Place[] = [];
    for (const place of this.#line) {
      if (this.#held.size + next.length >= concurrency) break;
      if (place.expiresAt < now) this.#line.delete(place);
      else next.push(place);
    }
    return next;
  }
}

const byServer = new Map<string, Slots>();

async function untilWoken(place: Place, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const { promise, resolve } = Promise.withResolvers<unknown>();
  const timer = setTimeout(resolve, LOOK_MS);
  place.wake = () => resolve(undefined);
  signal.addEventListener("abort", resolve);
  await promise;
  clearTimeout(timer);
  signal.removeEventListener("abort", resolve);
  signal.throwIfAborted();
}

/** `work` calls `renew` whenever the server shows that it is still at it. */
export async function inSlot<T>({ server, step }: Link, work: (renew: () => void) => Promise<T>): Promise<T> {
  const slots = byServer.get(server.name) ?? new Slots();
  byServer.set(server.name, slots);
  const place: Place = { expiresAt: 0 };
  const renew = () => {
    place.expiresAt = Date.now() + server.timeoutMs;
  };
  try {
    while (!slots.tryTake(place, server.concurrency)) await untilWoken(place, step.signal);
    renew();
    return await work(renew);
  } finally {
    slots.leave(place, server.concurrency);
  }
}
