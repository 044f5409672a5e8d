import { findBinding, sibling } from "../../base/fleet/bindings.ts";
import { type KernelStep, kernelOf } from "../../kernel/run/internal.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { hasBoard, pollMs } from "./board/client.ts";
import { bestFree, type Resource } from "./board/resources.ts";
import { withClaim } from "./claim.ts";

const newRoutedWork = () => ({
  /** By agent: how much of this task's routed work is under way. */
  open: new Map<string, number>(),
  /** The steps that are counted in `open`. */
  counted: new Set<string>(),
});

/** Nothing, if the agent does not answer. An outside agent reports no load. */
async function loadOf(task: TaskContext, step: KernelStep, agent: string): Promise<number | undefined> {
  if (!findBinding(task.env, "AGENT", agent)) return 0;
  const load = sibling(task.env, agent, step.context).call("GetLoad", {});
  return load.then(({ active, waiting }) => active + waiting).catch(() => undefined);
}

/** Without a board: exact among this task's own branches, and as good as the agents' reports beyond. */
async function withReportedLoad<T>(
  task: TaskContext,
  wants: Resource[],
  work: (agent: string) => Promise<T>,
): Promise<T> {
  const sent = kernelOf(task).local(newRoutedWork);
  const open = (agent: string) => sent.open.get(agent) ?? 0;
  const count = (choice: { id: string; agent: string }) => {
    if (!sent.counted.has(choice.id)) sent.open.set(choice.agent, open(choice.agent) + 1);
    sent.counted.add(choice.id);
    return choice;
  };
  const chosen = await kernelOf(task).step("choose agent", async (step) => {
    const loads = new Map(
      await Promise.all(wants.map(async ({ name }) => [name, await loadOf(task, step, name)] as const)),
    );
    const healthy = wants.filter(({ name }) => loads.get(name) !== undefined);
    const best = bestFree(healthy.length > 0 ? healthy : wants, ({ name }) =>
      Math.max(loads.get(name) ?? 0, open(name)),
    );
    // Counted before the step ends, so that a branch which chooses next sees it.
    return best ? count({ id: step.idempotencyKey, agent: best.name }) : step.wait(pollMs(step, 250));
  });
  const { agent } = count(chosen);
  try {
    return await work(agent);
  } finally {
    sent.open.set(agent, open(agent) - 1);
  }
}

/** Runs `work` with the best agent that has room, waiting for one if need be. */
export function withCapacity<T>(
  task: TaskContext,
  wants: Resource[],
  options: { priority: number; isFault(result: T): boolean },
  work: (agent: string) => Promise<T>,
): Promise<T> {
  const [first] = wants;
  if (first && wants.length === 1 && first.capacity === undefined) return work(first.name);
  if (!kernelOf(task).decide("has board", hasBoard(task.env))) return withReportedLoad(task, wants, work);
  return withClaim(task, { kind: "agent", wants, ...options }, ({ name }) => work(name));
}
