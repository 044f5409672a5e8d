import { FlotillaError } from "../../base/core/errors.ts";

export function invalidArgument(problem: string): FlotillaError {
  return new FlotillaError("invalid_params", problem, "Correct the call in the agent's code.");
}

/** Keeps `NaN`, fractions and `Infinity` out of anything that bounds a loop. */
export function wholeNumber(name: string, value: number, least: number): number {
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw invalidArgument(`${name} must be a whole number from ${least}, not ${value}.`);
}

export function finiteNumber(name: string, value: number): number {
  if (Number.isFinite(value)) return value;
  throw invalidArgument(`${name} must be a number, not ${value}.`);
}

const NAME_LENGTH = 256;

/** For locks, boards and sections, whose names often come from a request. */
export function shortName(what: string, name: string): string {
  if (typeof name === "string" && name.length > 0 && name.length <= NAME_LENGTH) return name;
  throw invalidArgument(`The name of a ${what} must be text of 1 to ${NAME_LENGTH} characters.`);
}
