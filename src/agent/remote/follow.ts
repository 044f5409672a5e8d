// Gives an outside task's events as a sibling would, by streaming where it can and by polling otherwise.

import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../../base/core/errors.ts";
import type { EventStream } from "../../base/protocol/operations.ts";
import {
  isActive,
  isInterrupted,
  type SendMessageRequest,
  type StreamResponse,
} from "../../base/protocol/types.ts";
import type { Connection } from "./connection.ts";

const FIRST_POLL_MS = 100;
const LONGEST_POLL_MS = 5000;

/** The SDK's client refuses an event over 4 MB, and a stream's first event repeats the message. */
const MAX_STREAMED_MESSAGE = 1024 * 1024;

type Events = AsyncGenerator<StreamResponse>;

function endsStream({ task, statusUpdate, message }: StreamResponse): boolean {
  const status = (task ?? statusUpdate)?.status;
  return status ? !isActive(status.state) : message !== undefined;
}

/** Gives a snapshot only when the status has changed, so that a parent can tell that the task is quiet. */
async function* poll(remote: Connection, id: string, signal: AbortSignal): Events {
  let last = "";
  for (let pauseMs = FIRST_POLL_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_POLL_MS)) {
    const task = await remote.get({ id }, signal);
    const status = JSON.stringify([task.status.state, task.status.message]);
    if (status !== last) yield { task };
    if (endsStream({ task })) return;
    last = status;
    await sleep(pauseMs, undefined, { signal });
  }
}

/** Once the task's id is known, a stream that breaks or ends early is made good by polling. */
async function* streamThenPoll(
  remote: Connection,
  events: Events,
  signal: AbortSignal,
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
  if (id) yield* poll(remote, id, signal);
}

/** An answer's stream may open with the task as it was, still asking the question that is being answered. */
async function* pastOldQuestion(events: Events): Events {
  let first = true;
  for await (const event of events) {
    if (first && event.task && isInterrupted(event.task.status.state)) {
      yield { task: { ...event.task, status: { state: "TASK_STATE_WORKING" } } };
    } else yield event;
    first = false;
  }
}

export async function* sendAndFollow(
  remote: Connection,
  params: SendMessageRequest,
  signal: AbortSignal,
): Events {
  const answers = params.message.taskId !== undefined;
  if (remote.streams && JSON.stringify(params.message).length <= MAX_STREAMED_MESSAGE) {
    const events = remote.stream(params, signal);
    return yield* streamThenPoll(remote, answers ? pastOldQuestion(events) : events, signal);
  }
  // An answer waits for its effect, since a poll could not tell the old question from a new one.
  const configuration = { ...params.configuration, returnImmediately: !answers };
  const first = await remote.send({ ...params, configuration }, signal);
  yield first;
  if (first.task && !endsStream(first)) yield* poll(remote, first.task.id, signal);
}

export function follow(remote: Connection, id: string, signal: AbortSignal): Events {
  return remote.streams
    ? streamThenPoll(remote, remote.subscribe(id, signal), signal, id)
    : poll(remote, id, signal);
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
  return new ReadableStream<string[]>({
    start: (controller) => controller.enqueue([JSON.stringify(first.value)]),
    async pull(controller) {
      const next = await events.next();
      if (next.done) controller.close();
      else controller.enqueue([JSON.stringify(next.value)]);
    },
    cancel: () => abort.abort(),
  });
}
