import type * as z from "zod/mini";
import type { TaskContext } from "../../kernel/run/types.ts";

export interface Decision<T> {
  /** Names the step in traces. */
  name: string;
  instructions: string;
  /** What there is to decide on. It comes from callers and cards, so it is kept out of `instructions`. */
  input: object;
  schema: z.ZodMiniType<T>;
}

/** Settles what rules leave open, with a value that fits the schema, or abstains with `undefined`. */
export type Decider = <T>(task: TaskContext, decision: Decision<T>) => Promise<T | undefined>;
