import { FlotillaError } from "../../base/core/errors.ts";
import { flotillaOf, isDecision, needsPerson, type Question } from "../../base/protocol/metadata.ts";
import { type Message, stateLabel } from "../../base/protocol/types.ts";
import type { TaskLog } from "../tasks/log.ts";
import { couldBeForEarlier, namedByCode } from "./answer-codes.ts";
import { decisionIn, fits } from "./choices.ts";
import { pose, shownQuestion } from "./questions.ts";

/** Logs the message and gives the question that it answers. If it does not fit, asks again. */
export function takeAnswer(log: TaskLog, message: Message): Question | undefined {
  const question = shownQuestion(log);
  if (!question || log.record.journal.openQuestion(Date.now())?.id !== question.id) {
    const state = question ? "no longer waits for that answer" : `is ${stateLabel(log.record.state)}`;
    throw refuse(
      `Task ${log.id} ${state}, and takes a message only while it asks for one.`,
      "Send the message with the contextId alone, to start a new task in the same conversation.",
    );
  }
  const { answers, byModel } = flotillaOf(message);
  const coded = namedByCode(log.record, message.parts);
  const named = [answers, coded?.id].filter((id) => id !== undefined);
  if (named.some((id) => id !== question.id)) {
    throw refuse("The question that this answers is no longer the open one.", "Read the task again.");
  }
  if (byModel && needsPerson(question)) {
    throw refuse("Only a person can answer this question.", "Show it to the person who started the task.");
  }
  const parts = coded?.parts ?? message.parts;
  const isAmbiguous = named.length === 0 && couldBeForEarlier(log.record, question, parts);
  if (!isAmbiguous && fits(question, parts)) {
    const approved = isDecision(question) ? decisionIn(parts) : undefined;
    log.append({ type: "message", message: { ...message, parts }, answers: question.id, approved });
    log.append({ type: "status", state: "TASK_STATE_WORKING" });
    return question;
  }
  log.append({ type: "message", message });
  const preface = isAmbiguous
    ? "That may have been meant for an earlier question, so it was not taken. "
    : "That does not answer the question. ";
  pose(log, question, preface, isAmbiguous || question.code !== undefined);
  return undefined;
}

function refuse(message: string, next: string): FlotillaError {
  return new FlotillaError("unsupported_operation", message, next);
}
