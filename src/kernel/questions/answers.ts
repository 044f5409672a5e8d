import { FlotillaError } from "../../base/core/errors.ts";
import { type Caller, hasRole, isEndUser } from "../../base/protocol/caller.ts";
import { Content } from "../../base/protocol/content.ts";
import {
  choicesOf,
  flotillaOf,
  isDecision,
  needsPerson,
  type Question,
} from "../../base/protocol/metadata.ts";
import type { CallContext } from "../../base/protocol/operations.ts";
import type { DecisionRequest } from "../../base/protocol/operator.ts";
import { type Message, type Part, stateLabel } from "../../base/protocol/types.ts";
import type { QuestionRecord } from "../tasks/journal.ts";
import type { TaskLog } from "../tasks/log.ts";
import { couldBeForEarlier, namedByCode } from "./answer-codes.ts";
import { decisionIn } from "./choices.ts";
import { checkDecider, requiredRole, staffRole } from "./deciders.ts";
import { fits } from "./fits.ts";
import { pose, shownQuestion } from "./questions.ts";
import { WITHDRAWN } from "./withdrawal.ts";

const MOST_REASON = 2000;

/** The question on show, unless it has expired. */
function openQuestion(log: TaskLog): Question | undefined {
  const question = shownQuestion(log);
  return question && log.record.journal.openQuestion(Date.now())?.id === question.id ? question : undefined;
}

/** Whether the message is no decision on an approval that takes `followUps`, or is from one who cannot decide it. */
export function isFollowUp(log: TaskLog, message: Message, caller: Caller): boolean {
  const question = openQuestion(log);
  const { answers, byModel } = flotillaOf(message);
  if (!question?.followUps || byModel || (answers ?? question.id) !== question.id) return false;
  const role = requiredRole(question, log.record.created.caller);
  const parts = namedByCode(log.record, message.parts)?.parts ?? message.parts;
  return !fits(question, parts) || (role !== undefined && !hasRole(caller, role));
}

/** Logs the owner's message and gives the question that it answers. If it does not fit, asks again. */
export function takeAnswer(
  log: TaskLog,
  message: Message,
  { caller, chain }: CallContext,
): Question | undefined {
  const { created, journal, state } = log.record;
  const question = openQuestion(log);
  const { answers, byModel } = flotillaOf(message);
  const coded = namedByCode(log.record, message.parts);
  const named = [answers, coded?.id].filter((id) => id !== undefined);
  const other = named.find((id) => id !== question?.id);
  const settled = other === undefined ? undefined : journal.questions.get(other)?.answer;
  if (settled && (settled.by !== undefined || settled.approved !== undefined)) {
    const by = settled.by === undefined ? caller.id : isEndUser(caller) ? "staff" : settled.by;
    throw refuse(
      `${alreadyDecided(settled, by)} That question is no longer the open one.`,
      "Read the task again.",
    );
  }
  if (!question) {
    const stands = shownQuestion(log) ? "no longer waits for that answer" : `is ${stateLabel(state)}`;
    throw refuse(
      `Task ${log.id} ${stands}, and takes a message only while it asks for one.`,
      "Send the message with the contextId alone, to start a new task in the same conversation.",
    );
  }
  if (other !== undefined) {
    throw refuse("The question that this answers is no longer the open one.", "Read the task again.");
  }
  if (byModel && needsPerson(question)) {
    throw refuse("Only a person can answer this question.", "Show it to the person who started the task.");
  }
  if (!chain?.length && isFollowUp(log, message, caller)) {
    throw refuse("That does not decide the approval.", "Send the message with the contextId alone.");
  }
  // A parent passes on only an answer that it has held to the same rule.
  const role = chain?.length ? undefined : requiredRole(question, created.caller);
  if (role) checkDecider(caller, role, question, created.caller);
  const parts = coded?.parts ?? message.parts;
  const isAmbiguous = named.length === 0 && couldBeForEarlier(log.record, question, parts);
  if (!isAmbiguous && fits(question, parts)) {
    logAnswer(
      log,
      question,
      { ...message, parts },
      { reason: isDecision(question) ? reasonIn(parts) : undefined },
    );
    return question;
  }
  log.append({ type: "message", message });
  const preface = isAmbiguous
    ? "That may have been meant for an earlier question, so it was not taken. "
    : "That does not answer the question. ";
  // The stored question is the one that says whether it is the task's own.
  pose(
    log,
    journal.questions.get(question.id)?.question ?? question,
    preface,
    isAmbiguous || question.code !== undefined,
  );
  return undefined;
}

/**
 * Logs the decision of a member of staff, and gives the question with the message that answers it. Gives nothing
 * if the same person has already decided the same, so that the request can be repeated.
 */
export function takeDecision(
  log: TaskLog,
  staff: Caller,
  { question: id, answer, reason }: DecisionRequest,
): { question: Question; message: Message } | undefined {
  const { created, journal, state } = log.record;
  const asked = journal.questions.get(id);
  const role = asked && staffRole(asked, created);
  if (!asked || !role || !hasRole(staff, role)) throw noSuchQuestion();
  const { question } = asked;
  checkDecider(staff, role, question, created.caller);
  const parts = [{ text: answer }];
  if (!fits(question, parts)) {
    const choices = choicesOf(question)?.map((choice) => `"${choice}"`);
    throw new FlotillaError(
      "invalid_params",
      "That does not answer the question.",
      `Answer ${choices?.join(" or ")}.`,
    );
  }
  if (asked.answer) {
    const { by = created.caller.id, approved, message } = asked.answer;
    const isSame = isDecision(question) ? approved === decisionIn(parts) : message.parts[0]?.text === answer;
    if (by === staff.id && isSame) return undefined;
    throw new FlotillaError("already_decided", alreadyDecided(asked.answer, by), "That decision stands.");
  }
  if (openQuestion(log)?.id !== id) {
    throw refuse(
      `Nothing was decided: the task is ${stateLabel(state)}, and no longer asks this.`,
      "Read the task again.",
    );
  }
  const message: Message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts };
  logAnswer(log, question, message, { by: staff.id, reason });
  return { question, message };
}

/** The same for a question that is addressed to others as for one that was never asked. */
export function noSuchQuestion(): FlotillaError {
  return new FlotillaError(
    "not_found",
    "No such question is addressed to you.",
    "List your approvals again.",
  );
}

function logAnswer(
  log: TaskLog,
  question: Question,
  message: Message,
  { by, reason }: { by?: string; reason?: string },
) {
  const approved = isDecision(question) ? decisionIn(message.parts) : undefined;
  const kept = reason?.trim().slice(0, MOST_REASON).toWellFormed() || undefined;
  log.append({ type: "message", message, answers: question.id, approved, by, reason: kept });
  log.append({ type: "status", state: "TASK_STATE_WORKING" });
}

function reasonIn(parts: Part[]): string | undefined {
  const { reason } = Object(new Content(parts).data);
  return typeof reason === "string" ? reason : undefined;
}

function alreadyDecided({ approved, reason }: NonNullable<QuestionRecord["answer"]>, by: string): string {
  if (!approved && reason === WITHDRAWN) return "Already withdrawn.";
  return `Already ${approved === undefined ? "answered" : approved ? "approved" : "denied"} by ${by}.`;
}

function refuse(message: string, next: string): FlotillaError {
  return new FlotillaError("unsupported_operation", message, next);
}
