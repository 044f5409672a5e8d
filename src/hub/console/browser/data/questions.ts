// A task's questions and what became of them.
import { flotillaOf, isDecision, type Question, questionOf } from "../../../../base/protocol/metadata.ts";
import type { Message, Part, Task } from "../../../../base/protocol/types.ts";
import { call, newId, send } from "./a2a.ts";
import { isRefusal } from "./http.ts";
import { shortName } from "./viewer.ts";

export function takesFreeText({ kind, options, freeText, schema }: Question): boolean {
  return kind === "input" && (!options || freeText === true) && !schema;
}

export function questionIn(message: Message): Question | undefined {
  return message.role === "ROLE_AGENT" ? flotillaOf(message).question : undefined;
}

/** A message that does not fit has the question posed again, so the answer is what follows its last posing. */
export function answerTo({ history = [] }: Task, { id }: Question): Message | undefined {
  const posed = history.findLastIndex((message) => questionIn(message)?.id === id);
  const next = history[posed + 1];
  return posed >= 0 && next?.role === "ROLE_USER" ? next : undefined;
}

/** Such as "Denied by carol". `isLate`: the viewer's own answer came after it. */
export function describeDecision(
  question: Pick<Question, "kind">,
  { answer, by }: { answer: string; by: string },
  isLate = false,
): string {
  const verb = !isDecision(question) ? "Answered" : answer === "approve" ? "Approved" : "Denied";
  const choice = isDecision(question) || !answer ? "" : `: ${answer}`;
  return `${isLate ? `Already ${verb.toLowerCase()}` : verb} by ${shortName(by)}${choice}`;
}

/**
 * Names the question that was shown, so that the answer cannot count for one that came after it. `isLate`:
 * the question was no longer open, and `task` shows why.
 */
export async function answer(agent: string, task: Task, parts: Part[], messageId = newId()) {
  const { id, contextId } = task;
  try {
    const metadata = { flotilla: { answers: questionOf(task)?.id } };
    return { task: await send(agent, { messageId, taskId: id, contextId, parts, metadata }), isLate: false };
  } catch (error) {
    if (!isRefusal(error, "unsupported_operation", "already_decided")) throw error;
    return { task: await call(agent, "GetTask", { id }), isLate: true };
  }
}
