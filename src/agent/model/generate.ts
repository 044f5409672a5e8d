import { parts, type Sendable } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { wordingOfContent } from "../../kernel/tasks/ids.ts";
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
  /** Says which call this is, whatever becomes of its prompt. */
  id?: string;
  /** Also sends a text answer to the caller as it comes, as an artifact. */
  stream?: boolean;
}

/** Asks a model once, with no tools and no conversation. Each call, and each repair, is a step. */
export async function generate<Output = string>(
  task: TaskContext,
  options: GenerateOptions<Output>,
): Promise<Output> {
  const { name = "generate", id, output } = options;
  const model = new Model(task, options);
  const artifactId = options.stream && !output ? nextArtifactId(task) : undefined;
  const instructions = paragraphs(options.instructions, outputInstructions(output));
  const prompt = parts(options.prompt);
  const messages = [userMessage(...(await requestParts(task, prompt)))];
  const check = answerChecker(options);
  const call = {
    name,
    id,
    artifactId,
    prompt: () => ({ instructions, messages }),
    input: messages[0],
    wording: wordingOfContent(["model", name, id], prompt),
  };
  for (;;) {
    const text = await model.call(call, textOf);
    const answer = await check(text);
    if ("value" in answer) return answer.value;
    if (text.trim()) messages.push({ role: "assistant", content: [{ type: "text", text }] });
    messages.push(answer.repair);
  }
}
