// Watches a task for a while. Whatever happens to the watcher, the task goes on.

import { type LightReader, LightStream } from "../../base/core/light-stream.ts";
import { SECOND } from "../../base/core/time.ts";
import { Content } from "../../base/protocol/content.ts";
import type { AgentClient, EventStream } from "../../base/protocol/operations.ts";
import { TaskView } from "../../base/protocol/task-events.ts";
import {
  isActive,
  type Part,
  type StreamResponse,
  type Task,
  type TaskStatus,
} from "../../base/protocol/types.ts";

/** Each is a call over a binding, and one request may make only 32. */
const MOST_SUBSCRIPTIONS = 4;
const MOST_PROGRESS_LENGTH = 2000;

export interface Watch {
  waitMs: number;
  signal: AbortSignal;
  onProgress(text: string): Promise<void>;
  /** Whether there is more to wait for. By default, while the task works. */
  while?(status: TaskStatus): boolean;
}

/** What an event has to tell a person who watches. */
function newsIn({ statusUpdate, artifactUpdate }: StreamResponse): string {
  const reported = statusUpdate && isActive(statusUpdate.status.state) && statusUpdate.status.message;
  return reported ? `${textOf(reported.parts)}\n` : textOf(artifactUpdate?.artifact.parts);
}

export function textOf(parts: Part[] = []): string {
  return new Content(parts).text;
}

/** From the stream of a message just sent, or from a known task, until it settles or the time is up. */
export async function follow(client: AgentClient, from: EventStream | Task, watch: Watch): Promise<Task> {
  const { waitMs, signal, while: pending = ({ state }) => isActive(state) } = watch;
  let stream = from instanceof LightStream ? from : undefined;
  const view = new TaskView(from instanceof LightStream ? undefined : from);
  let until: number | undefined;

  async function read(reader: LightReader<string[]>): Promise<void> {
    const stop = () => void reader.cancel().catch(() => {});
    let timer: ReturnType<typeof setTimeout> | undefined;
    signal.addEventListener("abort", stop);
    try {
      for (let batch = await reader.read(); !batch.done; batch = await reader.read()) {
        // The time starts with the first event, so that there is always a task to hand back.
        until ??= Date.now() + waitMs;
        timer ??= setTimeout(stop, until - Date.now());
        const events = batch.value.map((json): StreamResponse => JSON.parse(json));
        for (const event of events) view.apply(event);
        const news = events.map(newsIn).join("");
        if (news) await watch.onProgress(news.replace(/\n$/, "").slice(-MOST_PROGRESS_LENGTH).toWellFormed());
        // A subscription to a task that already asks would stay open until its next question.
        if (view.head && !pending(view.head.status)) return;
      }
    } finally {
      stop();
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
    }
  }

  for (let round = 0; round < MOST_SUBSCRIPTIONS; round++) {
    const known = view.head;
    const timeIsUp = signal.aborted || (until !== undefined && Date.now() >= until - SECOND / 10);
    if (!stream && (!known || !pending(known.status) || timeIsUp)) break;
    try {
      stream ??= await client.stream("SubscribeToTask", { id: known?.id ?? "" });
      await read(stream.getReader());
    } catch (error) {
      // The object restarted, or the task ended between two looks and can no longer be subscribed to.
      const id = view.head?.id;
      if (id === undefined) throw error;
      const task = await client.call("GetTask", { id, historyLength: 0 }).catch(() => undefined);
      if (task) view.apply({ task });
    }
    stream = undefined;
  }
  const { task } = view;
  if (!task) throw new Error("The agent's stream ended before its first event.");
  return task;
}
