// A double holds whole numbers exactly only up to 2^53, and `JSON.parse` rounds the rest without a word.
// Such numbers are mostly ids, and a rounded id names something else, so they are refused.
import { FlotillaError } from "./errors.ts";
import { formatPath, type Path } from "./json.ts";

/** Also matches inside strings. That is harmless: a match counts only if the parsed value holds its number. */
const LONG_NUMBER = /(?<![\w.+"])\d{16,}(?:\.\d+)?(?![\w.])/g;
/** Written out, this lets the engine skip through a text, where a counted repeat has it try every position. */
const SIXTEEN_DIGITS = new RegExp("\\d".repeat(16));
/** More than the digits of the largest double. */
const LONGEST_NUMBER = 400;

const significant = (digits: string) => digits.replace(/\.|e.*/g, "").replace(/^0+|0+$/g, "");

/** The numbers in some JSON text that parsing changes. */
export class RoundedNumbers {
  /** The digits as written, keyed by the number that they are parsed to. */
  readonly #written = new Map<number, string>();

  scan(text: string): this {
    for (const [written] of text.matchAll(LONG_NUMBER)) {
      const number = Number(written);
      if (number > Number.MAX_SAFE_INTEGER && significant(written) !== significant(number.toExponential())) {
        this.#written.set(number, written);
      }
    }
    return this;
  }

  /** For one body, which comes in chunks. Digits at the end of a chunk wait for the next. */
  scanner(): (chunk: Uint8Array) => void {
    const decoder = new TextDecoder();
    let tail = "";
    return (chunk) => {
      const text = tail + decoder.decode(chunk, { stream: true });
      const end = text.slice(-LONGEST_NUMBER);
      tail = end.slice(end.search(/[\d.]*$/));
      this.scan(text.slice(0, text.length - tail.length));
    };
  }

  /** Throws `inexact_number`, beginning with `what`, if the parsed `value` holds one of them. */
  check(value: unknown, what: string): void {
    if (this.#written.size > 0) refuseNumbers(value, what, (number) => this.#written.get(number));
  }
}

/** `JSON.parse`, which also throws `inexact_number`. */
export function parseExact(text: string, what: string): unknown {
  const value = JSON.parse(text);
  if (SIXTEEN_DIGITS.test(text)) new RoundedNumbers().scan(text).check(value, what);
  return value;
}

/** For a value whose text is gone: any whole number past 2^53 may have been rounded. */
export function refuseUnsafeIntegers(value: unknown, what: string): void {
  const isUnsafe = (number: number) => number > Number.MAX_SAFE_INTEGER && !String(number).includes("e");
  refuseNumbers(value, what, (number) => (isUnsafe(number) ? "a number past 2^53" : undefined));
}

function refuseNumbers(
  value: unknown,
  what: string,
  describe: (magnitude: number) => string | undefined,
  path: Path = [],
): void {
  const found = typeof value === "number" && describe(Math.abs(value));
  if (found) {
    const message = `${what} holds ${found.slice(0, 60)} at ${formatPath(path)}, which cannot be kept exactly.`;
    throw new FlotillaError("inexact_number", message, "Have such a number written as a string.");
  }
  if (typeof value !== "object" || value === null) return;
  for (const [key, member] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    path.push(key);
    refuseNumbers(member, what, describe, path);
    path.pop();
  }
}

/** For text that may be JSON or prose: nothing, if it is not JSON. Still throws `inexact_number`. */
export function parseIfJson(text: string, what: string): unknown {
  try {
    return parseExact(text, what);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
