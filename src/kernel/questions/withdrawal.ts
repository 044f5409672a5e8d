// An agent takes back an approval that it asked for in another of the same caller's tasks.

import { canonicalJson } from "../../base/core/json.ts";
import type { Question } from "../../base/protocol/metadata.ts";
import type { ApprovalRef } from "../../base/protocol/operations.ts";
import { isTerminal, type Message, OPEN_STATES } from "../../base/protocol/types.ts";
import type { QuestionRecord } from "../tasks/journal.ts";
import type { TaskLog } from "../tasks/log.ts";
import type { TaskLogs } from "../tasks/logs.ts";
import type { TaskRecord } from "../tasks/record.ts";
import { stateCode } from "../tasks/store.ts";
import { shownQuestion } from "./questions.ts";

/** A withdrawal is logged as the caller's denial, with this reason. */
export const WITHDRAWN = "withdrawn";

function isPending(record: TaskRecord, { step, question, answer, expiresAt }: QuestionRecord): boolean {
  // A child's approval is logged in the step that delegates, and is the child's to withdraw.
  const isOwn = question.kind === "approval" && record.journal.steps.get(step)?.kind !== "delegate";
  const isOpen = !answer && record.journal.unansweredOf(step) === question.id;
  return isOwn && isOpen && Date.now() < (expiresAt ?? Infinity) && !isTerminal(record.state);
}

/** The undecided approvals of that action in a shard, whether their tasks show them yet or not. */
export function findApprovals(logs: TaskLogs, action: Question["action"]): ApprovalRef[] {
  const query = `SELECT id FROM tasks WHERE state IN (${OPEN_STATES.map(stateCode)})`;
  const open = logs.store.sql.exec<{ id: string }>(query).toArray();
  return open.flatMap(({ id }) => {
    // Unlike an opened log, a record is not kept, so a shard's tasks are never all in memory at once.
    const record = logs.recordOf(id) as TaskRecord;
    return [...record.journal.questions.values()]
      .filter(
        (asked) =>
          isPending(record, asked) && canonicalJson(asked.question.action ?? null) === canonicalJson(action),
      )
      .map(({ question }) => ({ id, question: question.id }));
  });
}

/** Gives whether the approval is withdrawn, by this call or an earlier one. A decision that came first stands. */
export function withdrawApproval(log: TaskLog, question: string): boolean {
  const asked = log.record.journal.questions.get(question);
  const messageId = `${WITHDRAWN}-${question}`;
  if (!asked || !isPending(log.record, asked)) return asked?.answer?.message.messageId === messageId;
  const isShown = shownQuestion(log)?.id === question;
  const message: Message = { messageId, role: "ROLE_USER", parts: [{ text: WITHDRAWN }] };
  const by = log.record.created.caller.id;
  log.append({ type: "message", message, answers: question, approved: false, by, reason: WITHDRAWN });
  if (isShown) log.append({ type: "status", state: "TASK_STATE_WORKING" });
  return true;
}
