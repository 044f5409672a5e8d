import { type Content, parts, type Sendable } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { consult, type Member } from "./member.ts";

/** Each stage gets the answer of the one before. */
export async function pipeline<Name extends string>(
  task: TaskContext,
  input: Sendable,
  stages: Member<Name>[],
): Promise<Content> {
  let content = parts(input);
  for (const stage of stages) content = await consult(task, stage, content);
  return content;
}
