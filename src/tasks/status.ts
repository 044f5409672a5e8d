import { describeFailure, type Failure } from "../core/errors.ts";
import type { FlotillaMetadata } from "../protocol/metadata.ts";
import type { Message, Part, TaskState } from "../protocol/types.ts";
import type { TaskLog } from "./log.ts";

export function agentMessage(log: TaskLog, parts: Part[], flotilla?: FlotillaMetadata): Message {
  const { id: taskId, contextId } = log.record.created;
  const metadata = flotilla && { flotilla };
  return { messageId: crypto.randomUUID(), role: "ROLE_AGENT", taskId, contextId, parts, metadata };
}

/** How a task ends. */
export interface Ending {
  state: TaskState;
  message?: Message;
  direct?: boolean;
}

export function failed(log: TaskLog, failure: Failure, state: TaskState = "TASK_STATE_FAILED"): Ending {
  const { code, message, next, origin } = failure;
  const parts = [{ text: describeFailure(failure) }];
  return { state, message: agentMessage(log, parts, { failure: { code, message, next, origin } }) };
}

export function replied(log: TaskLog, parts: Part[]): Ending {
  const { artifacts, history, journal } = log.record;
  // With nothing else to show, the caller gets the message in place of the task.
  const direct = artifacts.size === 0 && history.length === 1;
  return {
    state: "TASK_STATE_COMPLETED",
    message: agentMessage(log, parts, journal.account),
    direct,
  };
}
