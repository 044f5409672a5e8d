import { ByteLimit, LARGE_BYTES, type Lease, NO_LEASE } from "../../base/core/byte-limit.ts";
import { contextIdFor } from "../tasks/ids.ts";
import type { TaskLog } from "../tasks/log.ts";
import type { TaskStore } from "../tasks/store.ts";

const RUNS = new ByteLimit();

/** What a run of a task may read into memory. */
export interface Footprint {
  log: number;
  conversationFiles: number;
}

export function footprintOf(store: TaskStore, log: TaskLog): Footprint {
  const { id, contextId } = log.record.created;
  const isFirst = contextId === contextIdFor(id);
  return { log: log.length, conversationFiles: isFirst ? 0 : store.memory.largeLength(contextId) };
}

/** A run's part of the memory that all large tasks in the isolate share. */
export class RunLease {
  #lease: Lease = NO_LEASE;
  #footprint: Footprint = { log: 0, conversationFiles: 0 };

  /** Covers `footprint`, or gives `false` and holds nothing. */
  tryCover(footprint: Footprint): boolean {
    this.release();
    const lease = RUNS.tryTake(footprint.log + footprint.conversationFiles);
    this.#lease = lease ?? NO_LEASE;
    this.#footprint = footprint;
    return lease !== undefined;
  }

  /** As `tryCover`, for a log that may have grown. */
  tryGrow({ length }: TaskLog): boolean {
    return length - this.#footprint.log < LARGE_BYTES || this.tryCover({ ...this.#footprint, log: length });
  }

  release(): void {
    this.#lease.release();
  }
}
