// What counts as an answer. The schema goes in the prompt and is checked here: providers' own JSON modes
// each take a different subset of JSON Schema, and none of them can check a refinement.

import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { parseExact } from "../../base/core/exact-numbers.ts";
import { type Schema, toJsonSchema, validate } from "../../base/core/schema.ts";
import { kernelOf } from "../../kernel/run/internal.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { type Message, userMessage } from "./messages.ts";

export interface OutputOptions<Output> {
  /** Holds the answer to a schema. Without one, the answer is text. */
  output?: Schema<unknown, Output>;
  /** How often a wrong answer goes back to the model with its faults; 2 by default. */
  repairs?: number;
}

const newStreamedAnswers = () => ({ count: 0 });

/** An id for a streamed answer, the same on a replay. */
export function nextArtifactId(task: TaskContext): string {
  const count = ++kernelOf(task).local(newStreamedAnswers).count;
  return count === 1 ? "answer" : `answer-${count}`;
}

export function outputInstructions(output: Schema | undefined): string | undefined {
  const schema = output && JSON.stringify({ ...toJsonSchema(output, "input", "any"), $schema: undefined });
  return schema && `Your final answer must be JSON that fits this JSON Schema, and nothing else:\n${schema}`;
}

/** Checks the successive answers to one request. It throws once `repairs` wrong ones have been sent back. */
export function answerChecker<Output>({ output, repairs = 2 }: OutputOptions<Output>) {
  let left = repairs;
  return async (text: string): Promise<{ value: Output } | { repair: Message }> => {
    const result = await parseAnswer(text, output);
    if ("value" in result) return result;
    if (left-- > 0)
      return { repair: userMessage(`That answer cannot be used. ${result.fault}\nAnswer again.`) };
    throw new FlotillaError(
      "invalid_model_output",
      `The model gave no usable answer in ${repairs + 1} attempts. ${result.fault}`,
      "Send the request again, or use a stronger model or a simpler schema.",
    );
  };
}

async function parseAnswer<Output>(
  text: string,
  output: Schema<unknown, Output> | undefined,
): Promise<{ value: Output } | { fault: string }> {
  if (!text.trim()) return { fault: "It is empty." };
  if (!output) return { value: text as Output };
  let json: unknown;
  try {
    json = parseJson(text);
  } catch (error) {
    return { fault: error instanceof FlotillaError ? error.message : `It is not JSON: ${messageOf(error)}` };
  }
  const result = await validate(output, json);
  return result.problems === undefined ? result : { fault: `${result.problems}.` };
}

/** Models often put JSON in a code fence, with a sentence before it. */
function parseJson(text: string): unknown {
  return parseExact(/^```(?:json)?\s*$([\s\S]*?)^```/im.exec(text)?.[1] ?? text, "It");
}
