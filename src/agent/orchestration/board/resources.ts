/** One of the things that would satisfy a claim: a lock, an agent with room, or a task's end. */
export interface Resource {
  name: string;
  priority?: number;
  /** How many may hold it at once. Absent means any number. */
  capacity?: number;
}

/** Of those with room: the highest priority, then the least loaded, then the first. */
export function bestFree<T extends Resource>(wants: T[], loadOf: (resource: T) => number): T | undefined {
  return wants
    .map((resource) => ({ resource, load: loadOf(resource) }))
    .filter(({ resource, load }) => load < (resource.capacity ?? Number.POSITIVE_INFINITY))
    .sort((a, b) => (b.resource.priority ?? 0) - (a.resource.priority ?? 0) || a.load - b.load)[0]?.resource;
}
