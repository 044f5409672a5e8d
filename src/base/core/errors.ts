import type { ErrorCode } from "./error-codes.ts";
import { logEvent } from "./log.ts";

/** An error as it is stored, and as it crosses a Worker's boundary. */
export interface Failure {
  /** Stable, in snake_case: one of Flotilla's, or one that an agent or a tool made up. */
  code: ErrorCode | (string & {});
  message: string;
  /** What to do about it. */
  next: string;
  /** Whether the same call may succeed later. */
  retryable?: boolean;
  retryAfterMs?: number;
  /** For the failure of a child: the code that it began with, however far down. */
  origin?: Failure["code"];
}

export class FlotillaError extends Error implements Failure {
  override readonly name = "FlotillaError";
  readonly code: Failure["code"];
  readonly next: string;
  readonly retryable?: boolean;
  readonly retryAfterMs?: number;
  readonly origin?: string;

  constructor(
    code: Failure["code"],
    message: string,
    next: string,
    options: Pick<Failure, "retryable" | "retryAfterMs" | "origin"> & ErrorOptions = {},
  ) {
    super(message, options);
    this.code = code;
    this.next = next;
    this.retryable = options.retryable;
    this.retryAfterMs = options.retryAfterMs;
    this.origin = options.origin;
  }

  static from({ code, message, next, ...options }: Failure): FlotillaError {
    return new FlotillaError(code, message, next, options);
  }
}

export function hasCode(error: unknown, ...codes: Failure["code"][]): boolean {
  return error instanceof FlotillaError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  if (typeof error !== "object" || error === null) return String(error);
  // Anything can be thrown, and `String` itself throws on some objects.
  const { message } = error as { message?: unknown };
  return typeof message === "string" ? message : "Something that is not an Error was thrown.";
}

/** Keeps the message and drops the stack. For errors from a user's own code, which they should see. */
export function toFailure(error: unknown): Failure {
  if (error instanceof FlotillaError) {
    const { code, message, next, retryable, retryAfterMs, origin } = error;
    return { code, message, next, retryable, retryAfterMs, origin };
  }
  return {
    code: "agent_error",
    message: messageOf(error),
    next: "Send the request again; if it keeps failing, look in the agent's log.",
    retryable: true,
  };
}

/** For errors on their way to a caller: one that we did not foresee is logged, and says nothing. */
export function toPublicFailure(error: unknown): Failure {
  if (error instanceof FlotillaError) return toFailure(error);
  logEvent("error", "internal_error", {
    error: messageOf(error),
    stack: (error as Error | undefined)?.stack,
  });
  return {
    code: "internal",
    message: "The server failed to handle the request.",
    next: "Send it again unchanged; if it keeps failing, look in the Worker's log.",
    retryable: true,
  };
}

export function describeFailure({ message, next }: Failure): string {
  return `${message} ${next}`;
}

/** Stops a Worker at start-up, before it can serve with a wrong definition. */
export function invalidDefinition(what: string, problem: string): FlotillaError {
  return new FlotillaError("invalid_definition", `${what}: ${problem}`, "Correct the definition.");
}
