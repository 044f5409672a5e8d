import { Content } from "../../base/protocol/content.ts";
import type { Scope } from "../run/scope.ts";
import type { Turn } from "../run/types.ts";
import type { Steps } from "./steps.ts";

/** Tasks that have ended stay as they are, so the step records only how far each of the others had got. */
export async function conversation(scope: Scope, steps: Steps, last?: number): Promise<Turn[]> {
  const seen: { id: string; messages: number; done?: boolean }[] = await steps.request("conversation", () =>
    scope
      .earlierTasks(last, "open")
      .map(({ created, history }) => ({ id: created.id, messages: history.length })),
  );
  const unfinished = new Map(seen.map((task) => [task.id, task]));
  return scope.earlierTasks(last).flatMap(({ created: { id: taskId }, history, artifacts, state }) => {
    const { messages, done } = unfinished.get(taskId) ?? { done: state === "TASK_STATE_COMPLETED" };
    const turns = history.slice(0, messages).map(
      ({ role, parts }): Turn => ({
        role: role === "ROLE_USER" ? "user" : "agent",
        taskId,
        content: new Content(parts),
      }),
    );
    const parts = done ? [...artifacts.values()].flatMap((artifact) => artifact.parts) : [];
    return parts.length > 0 ? [...turns, { role: "agent", taskId, content: new Content(parts) }] : turns;
  });
}
