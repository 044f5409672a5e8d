// Many clients read only text parts, and do not say so. To them, an answer that is data alone would be empty.

import { LARGE_BYTES } from "../../base/core/byte-limit.ts";
import { LightTransform } from "../../base/core/light-stream.ts";
import type { WireAnswer } from "../../base/fleet/wire.ts";
import { textCopyOf } from "../../base/protocol/artifacts.ts";
import type { EventStream } from "../../base/protocol/operations.ts";
import { TaskView } from "../../base/protocol/task-events.ts";
import type { Artifact, Part, SendMessageRequest, StreamResponse } from "../../base/protocol/types.ts";

const TAKES_DATA = /^(application\/json|application\/\*|\*\/\*)/i;

export function mayReadOnlyText({ message, configuration }: SendMessageRequest): boolean {
  const modes = configuration?.acceptedOutputModes ?? [];
  if (modes.length > 0) return !modes.some((mode) => TAKES_DATA.test(mode));
  // ADK for TypeScript, which names its session, turns data into text by itself.
  return message.parts.some(({ text }) => text !== undefined) && !message.metadata?.adk_session_id;
}

const hasText = ({ parts }: { parts: Part[] }) => parts.some(({ text }) => text);

/** If the holders have data and no text: the last one with data, and that data as text too. */
function completed<Holder extends { parts: Part[] }>(holders: Holder[]): Holder | undefined {
  if (holders.some(hasText)) return undefined;
  const last = holders.findLast(({ parts }) => parts.some(({ data }) => data !== undefined));
  return last && { ...last, parts: [...last.parts, textCopyOf(last.parts)] };
}

/** A whole task or a message, with the copy if it needs one. */
function withCopy(json: string): string {
  if (!/"data":/.test(json)) return json;
  const { task, message }: StreamResponse = JSON.parse(json);
  if (message) return JSON.stringify({ message: completed([message]) ?? message });
  const last = task?.status.state === "TASK_STATE_COMPLETED" && completed(task.artifacts ?? []);
  if (!last) return json;
  const artifacts = task.artifacts?.map((each) => (each.artifactId === last.artifactId ? last : each));
  return JSON.stringify({ task: { ...task, artifacts } });
}

/** A large answer is passed on unread. */
export function answerWithTextCopy(answer: WireAnswer): WireAnswer {
  return typeof answer === "string" ? withCopy(answer) : answer;
}

/** Only its end shows that a task has no text. The artifact with its data is then sent again, with the copy. */
export function eventsWithTextCopy(events: EventStream): EventStream {
  let view: TaskView | undefined = new TaskView();
  const edit = (json: string): string | string[] => {
    if (json.length >= LARGE_BYTES) view = undefined;
    if (!view) return json;
    const event: StreamResponse = JSON.parse(json);
    const { task, message, statusUpdate, artifactUpdate } = event;
    view.apply(event);
    if (task || message) return withCopy(json);
    if (artifactUpdate && hasText(artifactUpdate.artifact)) view = undefined;
    if (statusUpdate?.status.state !== "TASK_STATE_COMPLETED") return json;
    const artifact: Artifact | undefined = completed(view?.task?.artifacts ?? []);
    const { taskId, contextId } = statusUpdate;
    return artifact
      ? [JSON.stringify({ artifactUpdate: { taskId, contextId, artifact, lastChunk: true } }), json]
      : json;
  };
  return events.pipeThrough(
    new LightTransform({ transform: (batch, output) => output.enqueue(view ? batch.flatMap(edit) : batch) }),
  );
}
