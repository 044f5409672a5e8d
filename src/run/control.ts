/** Thrown to stop a step's work until a time, a wake or an answer. */
export class Waiting extends Error {
  readonly until?: number;
  readonly question?: string;

  constructor(until?: number, question?: string) {
    super("The step is waiting. Let this error pass.");
    this.until = until;
    this.question = question;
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
