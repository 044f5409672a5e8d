import type { Sendable } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { type CallOptions, Model } from "./call.ts";
import { requestParts, userMessage } from "./messages.ts";
import { answerChecker, nextArtifactId, type OutputOptions, outputInstructions } from "./output.ts";
import { paragraphs } from "./prompts.ts";
import { textOf } from "./reply.ts";

export interface GenerateOptions<Output> extends CallOptions, OutputOptions<Output> {
  prompt: Sendable;
  instructions?: string;
  /** The step's name in traces. */
  name?: string;
  /** Also sends a text answer to the caller as it comes, as an artifact. */
  stream?: boolean;
}

/** Asks a model once, with no tools and no conversation. Each call, and each repair, is a step. */
export async function generate<Output = string>(
  task: TaskContext,
  options: GenerateOptions<Output>,
): Promise<Output> {
  const { name = "generate", output } = options;
  const model = new Model(task, options);
  const artifactId = options.stream && !output ? nextArtifactId(task) : undefined;
  const instructions = paragraphs(options.instructions, outputInstructions(output));
  const messages = [userMessage(...(await requestParts(task, options.prompt)))];
  const check = answerChecker(options);
  for (;;) {
    const call = {
      name,
      instructions,
      artifactId,
      messages: () => messages,
      input: messages[0],
    };
    const text = await model.call(call, textOf);
    const answer = await check(text);
    if ("value" in answer) return answer.value;
    if (text.trim()) messages.push({ role: "assistant", content: [{ type: "text", text }] });
    messages.push(answer.repair);
  }
}
