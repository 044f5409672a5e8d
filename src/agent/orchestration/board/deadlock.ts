/** Who waits for whom. A waiter goes on once any one of its holders has let go. */
export interface WaitGraph {
  holdersOf(waiter: string): string[];
  /** The waiters that keep this holder from letting go. It needs them all to go on. */
  waitersUnder(holder: string): string[];
}

/**
 * The waiters that can never go on now that `start` waits too, `start` first. With several holders of one
 * resource a cycle alone proves nothing, so this works forward from every holder that can let go.
 */
export function findDeadlock(graph: WaitGraph, start: string): string[] {
  const waitersOf = new Map<string, string[]>();
  const blockers = new Map<string, Set<string>>();
  const stuck = new Set([start]);
  for (const waiter of stuck) {
    for (const holder of graph.holdersOf(waiter)) {
      if (!blockers.has(holder)) {
        const under = graph.waitersUnder(holder);
        blockers.set(holder, new Set(under));
        waitersOf.set(holder, []);
        for (const other of under) stuck.add(other);
      }
      waitersOf.get(holder)?.push(waiter);
    }
  }

  const blocked = Map.groupBy(
    [...blockers].flatMap(([holder, under]) => [...under].map((waiter) => ({ holder, waiter }))),
    ({ waiter }) => waiter,
  );
  const free = new Set([...blockers].flatMap(([holder, under]) => (under.size === 0 ? [holder] : [])));
  for (const released of free) {
    for (const waiter of waitersOf.get(released) ?? []) {
      if (!stuck.delete(waiter)) continue;
      for (const { holder } of blocked.get(waiter) ?? []) {
        blockers.get(holder)?.delete(waiter);
        if (blockers.get(holder)?.size === 0) free.add(holder);
      }
    }
  }
  if (!stuck.has(start)) return [];

  const circle = new Set([start]);
  for (const waiter of circle) {
    for (const holder of graph.holdersOf(waiter))
      for (const other of blockers.get(holder) ?? []) circle.add(other);
  }
  return [...circle];
}
