import { type Failure, toFailure } from "../../base/core/errors.ts";
import { isControlFlow } from "../../kernel/run/control.ts";

export type Settled<T> = { value: T; failure?: undefined } | { failure: Failure };

export async function attempt<T>(work: () => T | Promise<T>): Promise<Settled<T>> {
  try {
    return { value: await work() };
  } catch (error) {
    if (isControlFlow(error)) throw error;
    return { failure: toFailure(error) };
  }
}

const STOPS = new Set([
  "action_denied",
  "escalation_stopped",
  "budget_exhausted",
  "deadline_exceeded",
  "child_canceled",
]);
const REFUSALS = new Set(["child_rejected", "not_bound", "content_type_not_supported", "invalid_params"]);

/** A person or a guard ended the work, at whatever depth. A retry or a new plan would be a way round them. */
export function isStop({ code, origin = code }: Failure): boolean {
  return STOPS.has(code) || STOPS.has(origin);
}

/** This agent will not take the work however often it is asked, though another might. */
export function isRefusal({ code }: Failure): boolean {
  return REFUSALS.has(code);
}
