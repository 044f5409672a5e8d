import type { Finalizer } from "./types.ts";

const finalizers = new Map<string, Finalizer<never>>();

/** Call at the top level of a module: a finalizer may be due when no `run` is in memory. */
export function defineFinalizer<Data>(kind: string, run: Finalizer<Data>["run"]): Finalizer<Data> {
  const finalizer = { kind, run };
  finalizers.set(kind, finalizer);
  return finalizer;
}

export function findFinalizer(kind: string): Finalizer<never> | undefined {
  return finalizers.get(kind);
}
