export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function pause(durationMs: number): Promise<void> {
  return scheduler.wait(Math.max(durationMs, 0));
}

/** Resolves after every promise callback that is pending now, and all that those lead to. */
export function nextTurn(): Promise<void> {
  return pause(0);
}

/** A `nextTurn` that all who wait at one time share, so that they go on together and in order. */
export function sharedTurns(): () => Promise<void> {
  let turn: Promise<void> | undefined;
  const end = () => {
    turn = undefined;
  };
  return () => {
    turn ??= nextTurn().then(end);
    return turn;
  };
}

/** Doubles from `firstMs` with each `failure` (from 1). Jitter keeps many failures from retrying as one. */
export function backoff(firstMs: number, failure: number, mostMs: number): number {
  return Math.round(Math.min(firstMs * 2 ** (failure - 1), mostMs) * (0.75 + Math.random() / 2));
}
