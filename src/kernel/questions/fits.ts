import { Content } from "../../base/protocol/content.ts";
import { choicesOf, isDecision, type Question } from "../../base/protocol/metadata.ts";
import type { Part } from "../../base/protocol/types.ts";
import { chosenOption, decisionIn } from "./choices.ts";

/** Whether the parts are an answer that the question allows. */
export function fits(question: Question, parts: Part[]): boolean {
  if (isDecision(question)) return decisionIn(parts) !== undefined;
  const choices = choicesOf(question);
  return !choices || chosenOption(choices, new Content(parts).text) !== undefined;
}
