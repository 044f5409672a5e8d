import pLimit from "p-limit";
import { type Failure, FlotillaError } from "../../base/core/errors.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { attempt, isStop } from "./attempt.ts";
import { invalidArgument, wholeNumber } from "./checks.ts";

export const DEFAULT_LIMIT = 20;

export interface ParallelOptions {
  /** How many items are worked on at once. */
  limit?: number;
  /** How many must succeed; all by default. */
  atLeast?: number;
}

export interface Gathered<Item, T> {
  /** Of the items that succeeded, in the items' order. */
  results: T[];
  failures: { item: Item; index: number; failure: Failure }[];
}

/** Once `atLeast` is out of reach it starts no more items, waits for those under way, and throws. */
export async function parallel<Item, T>(
  task: TaskContext,
  items: readonly Item[],
  work: (item: Item, index: number) => T | Promise<T>,
  { limit = DEFAULT_LIMIT, atLeast = items.length }: ParallelOptions = {},
): Promise<Gathered<Item, T>> {
  const tolerated = items.length - wholeNumber("atLeast", atLeast, 0);
  if (tolerated < 0) throw invalidArgument(`atLeast is ${atLeast}, but there are ${items.length} items.`);
  const failures: Gathered<Item, T>["failures"] = [];
  const values = await pLimit(wholeNumber("limit", limit, 1)).map(items, async (item, index) => {
    if (failures.length > tolerated || task.signal.aborted) return [];
    const outcome = await attempt(() => work(item, index));
    if (!outcome.failure) return [outcome.value];
    failures.push({ item, index, failure: outcome.failure });
    return [];
  });
  const [first] = failures.sort((a, b) => a.index - b.index);
  if (first && failures.length > tolerated) {
    const { failure } = failures.find((each) => isStop(each.failure)) ?? first;
    const { code, origin = code, message, next } = failure;
    throw new FlotillaError(
      "too_many_failures",
      `${failures.length} of ${items.length} items failed, and ${atLeast} must succeed. One of them: ${message}`,
      next,
      { origin },
    );
  }
  return { results: values.flat(), failures };
}
