// What a conversation can do while one of its tasks waits for an approval: go on, and take the approval back.
import { hasCode } from "../../base/core/errors.ts";
import type { WireAnswer } from "../../base/fleet/wire.ts";
import type { SendMessageRequest } from "../../base/protocol/types.ts";
import { isFollowUp } from "../../kernel/questions/answers.ts";
import { findApprovals, withdrawApproval } from "../../kernel/questions/withdrawal.ts";
import { shardOfTask } from "../../kernel/tasks/ids.ts";
import { admitMessage, newTaskId } from "./admission.ts";
import type { Router } from "./router.ts";
import type { Table } from "./table.ts";

/** Delivers a message. One that its task refuses as a follow-up is admitted anew, to start the next task. */
export async function deliver(
  router: Router,
  name: "SendMessage" | "SendStreamingMessage",
  request: SendMessageRequest,
): Promise<WireAnswer> {
  const { message } = request;
  const delivery = await admitMessage(router, request);
  const answer = router.toTask(delivery.id, name, delivery);
  if (!message.taskId) return answer;
  return answer.catch(async (error) => {
    if (!hasCode(error, "unsupported_operation")) throw error;
    const { id } = delivery;
    const { contextId } = await router.ask(shardOfTask(id) ?? 0, "FindFollowUp", { id, message });
    if (!contextId) throw error;
    return deliver(router, name, { ...request, message: { ...message, taskId: undefined, contextId } });
  });
}

export const APPROVAL_OPERATIONS = {
  FindFollowUp: {
    run({ host: { agent, logs } }, { id, message }, context) {
      const log = logs.open(id);
      const { contextId } = log.record.created;
      // A repeat must find its task, even if the approval has been settled since.
      const isRepeat = logs.find(newTaskId(agent, context, { ...message, contextId }));
      return isRepeat || isFollowUp(log, message, context.caller) ? { contextId } : {};
    },
    upkeep: true,
  },
  FindApprovals: { run: ({ host }, { action }) => findApprovals(host.logs, action), blank: [], upkeep: true },
  WithdrawApproval: {
    run({ host, scheduler }, { id, question }) {
      const log = host.logs.find(id);
      if (!log || !withdrawApproval(log, question)) return { withdrawn: false };
      scheduler.poke(log);
      return { withdrawn: true };
    },
    upkeep: true,
  },
} satisfies Partial<Table>;
