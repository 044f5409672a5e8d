// Gives an outside task's events as a sibling would, by streaming where it can and by polling otherwise.

import { hasCode } from "../../base/core/errors.ts";
import { LightStream } from "../../base/core/light-stream.ts";
import type { EventStream } from "../../base/protocol/operations.ts";
import { isInterrupted, type SendMessageRequest } from "../../base/protocol/types.ts";
import type { Connection } from "./connection.ts";
import {
  asWorking,
  checkedWhileQuiet,
  type Events,
  endsStream,
  type FollowOptions,
  poll,
  stillAsks,
} from "./poll.ts";
import { answerFor } from "./questions.ts";

/** The SDK's client refuses an event over 4 MB, and a stream's first event repeats the message. */
const MAX_STREAMED_MESSAGE = 1024 * 1024;

/** Once the task's id is known, a stream that breaks or ends early is made good by polling. */
async function* streamThenPoll(
  events: Events,
  signal: AbortSignal,
  pollFor: (id: string) => Events,
  known?: string,
): Events {
  let id = known;
  try {
    for await (const event of events) {
      const update = event.statusUpdate ?? event.artifactUpdate;
      // Some servers open with an update, where the protocol has a Task.
      if (!id && update) {
        yield {
          task: { id: update.taskId, contextId: update.contextId, status: { state: "TASK_STATE_SUBMITTED" } },
        };
      }
      id ??= event.task?.id ?? update?.taskId;
      yield event;
      if (endsStream(event)) return;
    }
  } catch (error) {
    if (!id || signal.aborted || hasCode(error, "inexact_number")) throw error;
  }
  if (id) yield* pollFor(id);
}

/** An answer's stream may open with the task as it was, still asking the question that is being answered. */
async function* pastOldQuestion(events: Events): Events {
  let first = true;
  for await (const event of events) {
    if (first && event.task && isInterrupted(event.task.status.state)) {
      yield { task: asWorking(event.task) };
    } else yield event;
    first = false;
  }
}

/** The status with the question that a message answers. An agent need not keep tasks that can be read. */
async function questionStatus(remote: Connection, id: string, signal: AbortSignal) {
  try {
    const { status } = await remote.get({ id, historyLength: 0 }, signal);
    return isInterrupted(status.state) ? status : undefined;
  } catch (error) {
    if (hasCode(error, "task_not_found", "unsupported_operation")) return undefined;
    throw error;
  }
}

export async function* sendAndFollow(
  remote: Connection,
  request: SendMessageRequest,
  signal: AbortSignal,
  { parks }: FollowOptions = {},
): Events {
  const { taskId } = request.message;
  const { historyLength, returnImmediately: leaves } = request.configuration ?? {};
  const answered = taskId === undefined ? undefined : await questionStatus(remote, taskId, signal);
  const message = answered ? answerFor(answered, request.message) : request.message;
  const options = { parks, historyLength };
  // Some agents, Mastra's among them, cancel a task when the stream that began it closes. So a parent opens
  // one only if it will stay: the task is not for the background, and the agent cannot push.
  const detaches = parks && (leaves || remote.pushes);
  if (remote.streams && !detaches && JSON.stringify(message).length <= MAX_STREAMED_MESSAGE) {
    const events = remote.stream({ ...request, message }, signal);
    const pollFor = (id: string) => poll(remote, id, signal, options);
    const followed = streamThenPoll(taskId ? pastOldQuestion(events) : events, signal, pollFor);
    return yield* parks ? checkedWhileQuiet(remote, followed, signal, { ...options, answered }) : followed;
  }
  // An answer otherwise waits for its effect, since a poll might not tell the old question from a new one.
  const returnImmediately = !taskId || Boolean(detaches && answered);
  const configuration = { ...request.configuration, returnImmediately };
  const first = await remote.send({ ...request, message, configuration }, signal);
  const { task } = first;
  const lags = task && returnImmediately && stillAsks(task, answered);
  yield lags ? { task: asWorking(task) } : first;
  if (!task || leaves || (endsStream(first) && !lags)) return;
  const subscribes = parks && remote.streams;
  yield* poll(remote, task.id, signal, { ...options, subscribes, answered: lags ? answered : undefined });
}

export function follow(remote: Connection, id: string, signal: AbortSignal): Events {
  const pollFor = () => poll(remote, id, signal, {});
  return remote.streams ? streamThenPoll(remote.subscribe(id, signal), signal, pollFor, id) : pollFor();
}

/** Waits for the first event, so that a refusal is thrown here and not from the stream. */
export async function toEventStream(
  open: (signal: AbortSignal) => Events,
  onEmpty: () => Error,
): Promise<EventStream> {
  const abort = new AbortController();
  const events = open(abort.signal);
  const first = await events.next();
  if (first.done) throw onEmpty();
  return new LightStream<string[]>({
    start: (controller) => controller.enqueue([JSON.stringify(first.value)]),
    async pull(controller) {
      const next = await events.next();
      if (!next.done) return controller.enqueue([JSON.stringify(next.value)]);
      // The agent's own stream may still be open.
      abort.abort();
      controller.close();
    },
    cancel: () => abort.abort(),
  });
}
