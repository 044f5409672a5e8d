export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function pause(durationMs: number): Promise<void> {
  return scheduler.wait(Math.max(durationMs, 0));
}

/** Resolves after every promise callback that is pending now, and all that those lead to. */
export function nextTick(): Promise<void> {
  return pause(0);
}

const MOST_BATCH_TICKS = 8;
/** After this many waits in a row that nobody shared, only one call in this many waits, to see if that has changed. */
const LONE_WAITS = 8;

/**
 * Makes a wait that its callers share, so that they also share a write to disk. It ends on the first tick with no new
 * caller, or after a few ticks. With `mayPass`, a caller does not wait while callers are coming one at a time.
 */
export function batchWaits(): (mayPass?: boolean) => Promise<void> {
  let shared: Promise<void> | undefined;
  let callers = 0;
  let lone = 0;
  async function gather(): Promise<void> {
    for (let tick = 0, before = 0; tick < MOST_BATCH_TICKS && before < callers; tick++) {
      before = callers;
      await nextTick();
    }
    lone = callers > 1 ? 0 : lone + 1;
    callers = 0;
    shared = undefined;
  }
  return (mayPass) => {
    if (mayPass && !shared && lone >= LONE_WAITS && lone % LONE_WAITS > 0) {
      lone++;
      return Promise.resolve();
    }
    callers++;
    shared ??= gather();
    return shared;
  };
}

/** Doubles from `firstMs` with each `failure` (from 1). Jitter keeps many failures from retrying as one. */
export function backoff(firstMs: number, failure: number, mostMs: number): number {
  return Math.round(Math.min(firstMs * 2 ** (failure - 1), mostMs) * (0.75 + Math.random() / 2));
}
