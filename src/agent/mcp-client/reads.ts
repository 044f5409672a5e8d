// The results of a task's read-only calls, which its identical calls share.
import type { Part } from "../../base/protocol/types.ts";
import { kernelOf } from "../../kernel/run/internal.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import type { Definition } from "./definition.ts";

type Reads = Map<string, { at: number; parts: Promise<Part[] | undefined> }>;

const newReads = () => new Map<Definition, Reads>();

export function readsOf(task: TaskContext, server: Definition): Reads {
  const all = kernelOf(task).local(newReads);
  const reads = all.get(server) ?? new Map();
  all.set(server, reads);
  return reads;
}

/** After a call that may have written to `server`, or to any. A read in flight keeps the old map, so it is not shared. */
export function forgetReads(task: TaskContext, server?: Definition): void {
  const all = kernelOf(task).local(newReads);
  if (server) all.delete(server);
  else all.clear();
}
