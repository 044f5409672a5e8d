import { limitExceeded } from "../../base/core/limits.ts";
import type { Entry, LargeRef } from "../../base/protocol/entries.ts";

/** A run may hold all of its task in memory, and an isolate has 128 MB. Room to echo a 10 MB file, and more. */
const MOST_LENGTH = 40_000_000;

/** How long a task is as JSON: what it stores or, if that is more, what it shows to a caller. */
export class TaskSize {
  #lines: number;
  /** A large value is stored once, and shown as often as messages and artifacts hold it. */
  readonly #hashes = new Set<string>();
  #stored = 0;
  #shown = 0;

  constructor(linesLength = 0, entries: Entry[] = []) {
    this.#lines = linesLength;
    for (const entry of entries) if (entry.large) this.add(0, entry.type, entry.large);
  }

  get length(): number {
    return this.#lines + Math.max(this.#stored, this.#shown);
  }

  add(lineLength: number, type?: Entry["type"], refs: LargeRef[] = []): void {
    this.#lines += lineLength;
    if (refs.length === 0) return;
    [this.#stored, this.#shown] = this.#largeWith(type, refs);
    for (const [, hash] of refs) this.#hashes.add(hash);
  }

  /** Throws `limit_exceeded` unless this much more fits. */
  check(lineLength: number, type?: Entry["type"], refs: LargeRef[] = []): void {
    const length = refs.length > 0 ? this.#lines + Math.max(...this.#largeWith(type, refs)) : this.length;
    if (length + lineLength <= MOST_LENGTH) return;
    throw limitExceeded("What this task has stored", "40 MB", "Keep large files in R2 and pass their URLs.");
  }

  #largeWith(type: Entry["type"] | undefined, refs: LargeRef[]): [stored: number, shown: number] {
    const sum = (lengths: number[]) => lengths.reduce((total, length) => total + length, 0);
    const added = new Map(
      refs.flatMap(([, hash, length]) => (this.#hashes.has(hash) ? [] : [[hash, length]])),
    );
    const isShown = type === "message" || type === "artifact" || type === "status";
    return [
      this.#stored + sum([...added.values()]),
      this.#shown + (isShown ? sum(refs.map(([, , length]) => length)) : 0),
    ];
  }
}
