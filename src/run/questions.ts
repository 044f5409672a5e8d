import { FlotillaError } from "../core/errors.ts";
import { Content } from "../protocol/content.ts";
import {
  choicesOf,
  flotillaOf,
  isDecision,
  needsPerson,
  type Question,
  questionOf,
} from "../protocol/metadata.ts";
import { type Message, stateLabel } from "../protocol/types.ts";
import type { QuestionRecord } from "../tasks/journal.ts";
import type { TaskLog } from "../tasks/log.ts";
import { agentMessage } from "../tasks/status.ts";
import { Waiting } from "./control.ts";

/** The answer, or nothing once the time for it is over. Until then it throws `Waiting`. */
export function answerTo(
  log: TaskLog,
  step: string,
  question: Question,
  { timeoutMs, lookAgainMs }: { timeoutMs?: number; lookAgainMs?: number },
): QuestionRecord["answer"] {
  const { questions } = log.record.journal;
  if (!questions.has(question.id)) {
    const expiresAt = timeoutMs === undefined ? undefined : Date.now() + timeoutMs;
    log.append({ type: "question", step, question, expiresAt });
  }
  const { answer, expiresAt } = questions.get(question.id) ?? {};
  if (answer || Date.now() >= (expiresAt ?? Infinity)) return answer;
  throw new Waiting(lookAgainMs ? Date.now() + lookAgainMs : expiresAt, question.id);
}

export function shownQuestion({ record }: TaskLog): Question | undefined {
  return questionOf({ status: { state: record.state, message: record.statusMessage } });
}

/** Makes the task's status match the question that is open, if any. */
export function showQuestion(log: TaskLog): void {
  const open = log.record.journal.openQuestion(Date.now());
  if (open?.id === shownQuestion(log)?.id) return;
  if (open) pose(log, open);
  else log.append({ type: "status", state: "TASK_STATE_WORKING" });
}

function pose(log: TaskLog, question: Question, preface = ""): void {
  const choices = choicesOf(question);
  const hint = choices ? `\nAnswer ${choices.map((choice) => `"${choice}"`).join(" or ")}.` : "";
  const link = question.url && !question.text.includes(question.url) ? `\n${question.url}` : "";
  log.append({
    type: "status",
    state: question.kind === "auth" ? "TASK_STATE_AUTH_REQUIRED" : "TASK_STATE_INPUT_REQUIRED",
    message: agentMessage(log, [{ text: preface + question.text + link + hint }], { question }),
  });
}

/** As people type a one-word answer: in any case, perhaps quoted or with a full stop. */
function plain(text: string): string {
  if (text.length > 1000) return text;
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/^[\s"'“”]+|[\s"'“”.!。]+$/g, "");
}

const APPROVALS = new Set(["approve", "approved", "i approve", "yes", "yes, approve"]);
const DENIALS = new Set(["deny", "denied", "reject", "rejected", "no"]);

/** Only a whole message that says so counts. "Yes, but not yet" decides nothing. */
export function decisionIn({ parts }: Message): boolean | undefined {
  const decisions = parts
    .filter(({ text }) => text?.trim() !== "")
    .map(({ text, data }) => {
      if (text === undefined) return (data as { approve?: unknown } | null | undefined)?.approve;
      return APPROVALS.has(plain(text)) || (DENIALS.has(plain(text)) ? false : undefined);
    });
  const [first] = decisions;
  return typeof first === "boolean" && decisions.every((decision) => decision === first) ? first : undefined;
}

/** Takes a message as the answer to the question shown. One that does not answer it has it asked again. */
export function takeAnswer(log: TaskLog, message: Message): Question | undefined {
  const question = shownQuestion(log);
  const { answers, byModel } = flotillaOf(message);
  if (!question || log.record.journal.openQuestion(Date.now())?.id !== question.id) {
    const state = question ? "no longer waits for that answer" : `is ${stateLabel(log.record.state)}`;
    throw refuse(
      `Task ${log.id} ${state}, and takes a message only while it asks for one.`,
      "Send the message with the contextId alone, to start a new task in the same conversation.",
    );
  }
  if (answers !== undefined && answers !== question.id) {
    throw refuse("The question that this answers is no longer the open one.", "Read the task again.");
  }
  if (byModel && needsPerson(question)) {
    throw refuse("Only a person can answer this question.", "Show it to the person who started the task.");
  }
  const approved = isDecision(question) ? decisionIn(message) : undefined;
  const fits = isDecision(question)
    ? approved !== undefined
    : !question.options || chosenOption(question.options, new Content(message.parts).text) !== undefined;
  log.append({ type: "message", message, answers: fits ? question.id : undefined, approved });
  if (!fits) pose(log, question, "That does not answer the question. ");
  else log.append({ type: "status", state: "TASK_STATE_WORKING" });
  return fits ? question : undefined;
}

/** The option as the agent spelled it. */
export function chosenOption(options: string[] | undefined, text: string): string | undefined {
  return options?.find((option) => plain(option) === plain(text));
}

function refuse(message: string, next: string): FlotillaError {
  return new FlotillaError("unsupported_operation", message, next);
}
