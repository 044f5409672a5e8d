// What an outside agent sends, as the fleet's own shapes. Nothing in it is taken on trust.
import { StreamResponse as Codec } from "@a2a-js/sdk";
import * as z from "zod/mini";
import { appendParts, withoutTextCopy } from "../../base/protocol/artifacts.ts";
import { flotillaOf } from "../../base/protocol/metadata.ts";
import {
  type Artifact,
  isInterrupted,
  type Metadata,
  type Part,
  type StreamResponse,
  TASK_STATES,
  type TaskStatus,
} from "../../base/protocol/types.ts";
import { part } from "../../protocols/a2a/params.ts";
import { invalidResponse } from "./errors.ts";
import { frameworkQuestion } from "./questions.ts";

const amount = z.number().check(z.nonnegative());
const usage = z.object({ steps: amount, tokens: amount, timeMs: amount });
const ifValid = <Schema extends z.ZodMiniType>(schema: Schema) => z.catch(z.optional(schema), undefined);

/**
 * The fields of `metadata.flotilla` that are accepted from another Flotilla fleet. All others are dropped, so
 * that an outside agent has no say in who may decide its question.
 */
const OutsideMetadata = z.object({
  question: ifValid(
    z.object({
      id: z.string(),
      kind: z.enum(["input", "approval", "budget", "auth"]),
      text: z.string(),
      action: z.optional(z.object({ name: z.string(), arguments: z.optional(z.unknown()) })),
      code: z.optional(z.string()),
      personOnly: z.optional(z.boolean()),
      options: z.optional(z.array(z.string())),
      freeText: ifValid(z.literal(true)),
      schema: z.optional(z.record(z.string(), z.unknown())),
      parts: ifValid(z.array(part)),
      url: ifValid(z.url({ protocol: /^https?$/ })),
    }),
  ),
  failure: ifValid(
    z.object({ code: z.string(), message: z.string(), next: z.string(), retryable: z.optional(z.boolean()) }),
  ),
  title: ifValid(z.string()),
  traceId: ifValid(z.string()),
  usage: ifValid(usage),
  unsettled: ifValid(usage),
  withdrawn: ifValid(z.boolean()),
});

/** ProtoJSON leaves an empty list out, and the codec leaves a part of unknown kind empty. */
function tidy(holder: { metadata?: Metadata; parts?: Part[] } | undefined, hasParts = true): void {
  if (holder?.metadata?.flotilla !== undefined) {
    holder.metadata = {
      ...holder.metadata,
      flotilla: z.safeParse(OutsideMetadata, holder.metadata.flotilla).data,
    };
  }
  if (holder && hasParts) holder.parts = withoutTextCopy({ parts: holder.parts ?? [] }).parts;
  if (holder?.parts?.some(({ text, raw, url, data }) => (text ?? raw ?? url ?? data) === undefined)) {
    throw new Error("a part holds none of text, raw, url and data");
  }
}

function tidyStatus(status: TaskStatus | undefined): void {
  if (!status || !TASK_STATES.includes(status.state)) {
    throw new Error(
      "a task's state is none of its version's, such as TASK_STATE_COMPLETED in 1.0 or completed in 0.3",
    );
  }
  const { message } = status;
  tidy(message);
  if (!message || !isInterrupted(status.state) || flotillaOf(message).question) return;
  const question = frameworkQuestion(status);
  if (question) message.metadata = { ...message.metadata, flotilla: { question } };
}

/** Most servers store each streamed chunk as a part of its own. A Flotilla fleet has joined them already. */
function joinChunks(artifact: Artifact): void {
  appendParts(artifact.parts, artifact.parts.splice(1));
}

export function checkedEvent(url: string, decoded: Codec): StreamResponse {
  const event = Codec.toJSON(decoded) as StreamResponse;
  const { task, message, statusUpdate, artifactUpdate } = event;
  try {
    if (task) {
      if (!task.id) throw new Error("a task has no id");
      task.contextId ??= "";
      tidy(task, false);
      tidyStatus(task.status);
      for (const item of [...(task.artifacts ?? []), ...(task.history ?? [])]) tidy(item);
      if (!task.metadata?.flotilla) task.artifacts?.forEach(joinChunks);
    } else if (statusUpdate) {
      if (!statusUpdate.taskId) throw new Error("an update names no task");
      tidy(statusUpdate, false);
      tidyStatus(statusUpdate.status);
    } else if (artifactUpdate?.artifact) tidy(artifactUpdate.artifact);
    else if (message?.parts) tidy(message);
    else
      throw new Error("an answer holds no task, message or update, as when a 0.3 body answers a 1.0 method");
  } catch (error) {
    throw invalidResponse(url, (error as Error).message);
  }
  return event;
}
