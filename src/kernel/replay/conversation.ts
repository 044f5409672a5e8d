import { Content } from "../../base/protocol/content.ts";
import type { Scope } from "../run/scope.ts";
import type { Turn } from "../run/types.ts";
import type { TaskRecord } from "../tasks/record.ts";
import type { Steps } from "./steps.ts";

/** Earlier tasks may go on while this one waits, so the step records how far each had got, not its text. */
export async function conversation({ log, logs }: Scope, steps: Steps, last?: number): Promise<Turn[]> {
  const records = new Map<string, TaskRecord | undefined>();
  const read = (id: string) => records.get(id) ?? records.set(id, logs.find(id)?.record).get(id);
  const seen = await steps.request("conversation", () =>
    logs.store.inContext(log.record.created.contextId, last, log.n).map(({ id }) => {
      const record = read(id);
      return { id, messages: record?.history.length, done: record?.state === "TASK_STATE_COMPLETED" };
    }),
  );
  return seen.flatMap(({ id: taskId, messages, done }) => {
    const record = read(taskId);
    const turns = (record?.history.slice(0, messages) ?? []).map(
      ({ role, parts }): Turn => ({
        role: role === "ROLE_USER" ? "user" : "agent",
        taskId,
        content: new Content(parts),
      }),
    );
    const parts = done ? [...(record?.artifacts.values() ?? [])].flatMap((artifact) => artifact.parts) : [];
    return parts.length > 0 ? [...turns, { role: "agent", taskId, content: new Content(parts) }] : turns;
  });
}
