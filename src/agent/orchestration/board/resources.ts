/** One of the things that would satisfy a claim: a lock, an agent with room, or a task's end. */
export interface Want {
  name: string;
  priority?: number;
  /** How many may hold it at once. Absent means any number. */
  capacity?: number;
}

/** Of those with room: the highest priority, then the least loaded, then the first. */
export function bestFree<T extends Want>(wants: T[], loadOf: (want: T) => number): T | undefined {
  return wants
    .map((want) => ({ want, load: loadOf(want) }))
    .filter(({ want, load }) => load < (want.capacity ?? Number.POSITIVE_INFINITY))
    .sort((a, b) => (b.want.priority ?? 0) - (a.want.priority ?? 0) || a.load - b.load)[0]?.want;
}
