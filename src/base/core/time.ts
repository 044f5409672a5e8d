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

/** Makes a wait that its callers share. It ends on the first tick with no new caller, or after a few ticks. */
export function batchWaits(): () => Promise<void> {
  let shared: Promise<void> | undefined;
  let joined = false;
  async function gather(): Promise<void> {
    for (let tick = 0; tick < MOST_BATCH_TICKS && (tick === 0 || joined); tick++) {
      joined = false;
      await nextTick();
    }
    shared = undefined;
  }
  return () => {
    joined = true;
    shared ??= gather();
    return shared;
  };
}

/** Doubles from `firstMs` with each `failure` (from 1). Jitter keeps many failures from retrying as one. */
export function backoff(firstMs: number, failure: number, mostMs: number): number {
  return Math.round(Math.min(firstMs * 2 ** (failure - 1), mostMs) * (0.75 + Math.random() / 2));
}
