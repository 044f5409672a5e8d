import { type Failure, toFailure } from "../core/errors.ts";
import type { TaskContext } from "../run/types.ts";

export type Outcome<T> = { value: T; failure?: undefined } | { failure: Failure };

/** Turns a failure into a value, unless the task itself is over, when nothing more may start. */
export async function attempt<T>(task: TaskContext, work: () => T | Promise<T>): Promise<Outcome<T>> {
  try {
    return { value: await work() };
  } catch (error) {
    if (task.signal.aborted) throw error;
    return { failure: toFailure(error) };
  }
}

/** The agent meant it, so asking again would not help. */
export function isRefusal({ code }: Failure): boolean {
  return code === "child_rejected" || code === "child_canceled";
}
