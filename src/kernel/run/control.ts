import { FlotillaError } from "../../base/core/errors.ts";
import type { Shortfall } from "../../base/protocol/entries.ts";

/** Thrown to stop a step's work until a time, a wake or an answer. */
export class Waiting extends Error {
  readonly until?: number;
  readonly question?: string;
  readonly shortfall?: Shortfall;

  constructor(until?: number, question?: string, shortfall?: Shortfall) {
    super("The step is waiting. Let this error pass.");
    this.until = until;
    this.question = question;
    this.shortfall = shortfall;
  }
}

/** Thrown to stop code whose task has just been ended. */
export class Ended extends Error {
  constructor() {
    super("The task has ended. Let this error pass.");
  }
}

/** Whether a `catch` has caught something that is no failure, and should throw it on. */
export function isControlFlow(error: unknown): boolean {
  return error instanceof Waiting || error instanceof Ended;
}

/** For work that must not be repeated, and that was cut off. */
export function outcomeUnknown(what: string): FlotillaError {
  const message = `${what} was cut off, so it may or may not have taken effect.`;
  return new FlotillaError("tool_outcome_unknown", message, "Find out before you call it again.");
}
