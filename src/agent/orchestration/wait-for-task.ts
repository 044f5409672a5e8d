import { MINUTE } from "../../base/core/time.ts";
import { sibling } from "../../base/fleet/bindings.ts";
import { isTerminal, type Task } from "../../base/protocol/types.ts";
import { kernelOf } from "../../kernel/run/internal.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { askBoard, pollMs } from "./board/client.ts";
import { finiteNumber, shortName, wholeNumber } from "./checks.ts";
import { claimant, type WaitOptions, waitedTooLong } from "./claim.ts";

/** Waits until a sibling's task that this one did not start has ended, in whatever state. */
export async function waitForTask(
  task: TaskContext,
  { agent, taskId }: { agent: string; taskId: string },
  { timeoutMs = 15 * MINUTE, priority = 0 }: WaitOptions = {},
): Promise<Task> {
  wholeNumber("timeoutMs", timeoutMs, 0);
  const what = `a task of ${agent}`;
  const wants = [{ name: shortName("task", taskId), capacity: 0 }];
  const claim = claimant(task, { kind: "task", wants, priority: finiteNumber("priority", priority) }, what);
  return kernelOf(task).step(
    "wait for task",
    async (step) => {
      const other = await sibling(task.env, agent, step.context).call("GetTask", {
        id: taskId,
        historyLength: 0,
      });
      const leftMs = step.startedAt + timeoutMs - Date.now();
      if (!isTerminal(other.status.state) && leftMs > 0) {
        await claim(step);
        step.wait(Math.min(pollMs(step, 250), leftMs));
      }
      await askBoard(task, "Release", { id: step.idempotencyKey });
      if (isTerminal(other.status.state)) return other;
      throw waitedTooLong(what, timeoutMs);
    },
    { input: [agent, taskId] },
  );
}
