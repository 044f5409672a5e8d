import { nextTick, SECOND } from "../../base/core/time.ts";
import type { Entry } from "../../base/protocol/entries.ts";
import { isActive, type StreamResponse } from "../../base/protocol/types.ts";
import { serialize } from "./large-values.ts";
import type { TaskLog } from "./log.ts";
import type { TaskLogs } from "./logs.ts";
import { eventOf, type TaskRecord } from "./record.ts";

const KEEP_ALIVE_MS = 15 * SECOND;
/** Readers share the strings of their backlogs, so this bounds a task's backlog however many they are. */
const MOST_BACKLOG = 8_000_000;

const encoder = new TextEncoder();

/** With placeholders for large values: see `serialize`. */
export function lineOf(event: StreamResponse): string {
  return `${serialize(event)}\n`;
}

/** What one stream has yet to send. The task never waits for it. */
export interface Backlog {
  /** It will get no more. */
  readonly settled: boolean;
  /** Resolves when there is something to send, if only a keep-alive. */
  ready(): Promise<void>;
  /** Lines of JSON from `serialize`. */
  take(record: () => TaskRecord): string;
}

/** Reads every entry of a log, and not only those that are A2A events. */
export interface Follower extends Backlog {
  read(entry: Entry): void;
}

/** Lets a stream wait for news, for as long as it may go without a keep-alive. */
export class NewsSignal {
  #resolve?: () => void;

  async wait(mostMs = Infinity): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, Math.min(mostMs, KEEP_ALIVE_MS));
    this.#resolve = resolve;
    await promise;
    this.#resolve = undefined;
    clearTimeout(timer);
  }

  notify(): void {
    this.#resolve?.();
  }
}

/** Gets each event as a line of JSON, if it `reads`, and whether the task has now ended or asks. */
interface Listener {
  reads: boolean;
  hear(line: string, settled: boolean, record: TaskRecord): void;
}

/** Who listens to which task. Kept apart from the logs, since a task leaves memory while they wait. */
export class Subscribers {
  readonly #listeners = new Map<string, Set<Listener>>();
  readonly #followers = new Map<string, Set<Follower>>();

  publish({ id, record }: TaskLog, entry: Entry): void {
    for (const follower of this.#followers.get(id) ?? []) {
      follower.read(entry);
      if (follower.settled) remove(this.#followers, id, follower);
    }
    const listeners = this.#listeners.get(id);
    if (!listeners || (entry.type !== "status" && entry.type !== "artifact")) return;
    const settled = entry.type === "status" && !isActive(entry.state);
    let line = "";
    for (const listener of listeners) {
      if (listener.reads) line ||= lineOf(withUsage(eventOf(record.created, entry) ?? {}, record));
      listener.hear(line, settled, record);
    }
    if (settled) this.#listeners.delete(id);
  }

  /** Resolves once the task has ended, asks or is held. */
  settled(id: string): Promise<TaskRecord> {
    return new Promise((resolve) => {
      const listener: Listener = {
        reads: false,
        hear: (_, settled, record) => {
          if (!settled && !record.held) return;
          remove(this.#listeners, id, listener);
          resolve(record);
        },
      };
      add(this.#listeners, id, listener);
    });
  }

  /** A snapshot, then every event until the task ends or asks, with no gap between them. */
  subscribe({ id, record }: TaskLog, historyLength?: number): Reader {
    const reader = new Reader(lineOf({ task: record.toTask({ historyLength }) }));
    add(this.#listeners, id, reader);
    return reader;
  }

  follow(id: string, follower: Follower): void {
    if (!follower.settled) add(this.#followers, id, follower);
  }

  /** What the reader has and will have. Where there will be no more, that needs no stream. */
  drain(logs: TaskLogs, id: string, reader: Backlog): string | Response {
    const leave = () => {
      remove(this.#listeners, id, reader);
      remove(this.#followers, id, reader);
    };
    const take = () => {
      logs.pinned(id)?.commitUnlessChunks();
      return reader.take(() => logs.open(id).record);
    };
    if (reader.settled) return take();
    let pieces: Iterator<string> = [].values();
    let isLast = false;
    const source: UnderlyingSource<Uint8Array> = {
      async pull(controller) {
        let piece = pieces.next();
        if (piece.done) {
          if (isLast) return controller.close();
          await reader.ready();
          // The code that sent this is often about to commit, and `take` then need not.
          if (logs.pinned(id)?.isUrgent) await nextTick();
          pieces = logs.store.large.expand(take() || "\n").pieces[Symbol.iterator]();
          isLast = reader.settled;
          if (isLast) leave();
          piece = pieces.next();
        }
        controller.enqueue(encoder.encode(piece.value));
      },
      cancel: leave,
    };
    return new Response(new ReadableStream(source, { highWaterMark: 0 }));
  }
}

function add<Member>(sets: Map<string, Set<Member>>, id: string, member: Member): void {
  sets.set(id, (sets.get(id) ?? new Set<Member>()).add(member));
}

function remove(sets: Map<string, Set<unknown>>, id: string, member: unknown): void {
  const members = sets.get(id);
  if (members?.delete(member) && members.size === 0) sets.delete(id);
}

/** The events that one subscriber has yet to read. */
class Reader implements Listener, Backlog {
  readonly reads = true;
  settled = false;
  #snapshot: string;
  #backlog = "";
  #fellBehind = false;
  readonly #news = new NewsSignal();

  constructor(snapshot: string) {
    this.#snapshot = snapshot;
  }

  hear(line: string, settled: boolean): void {
    this.#fellBehind ||= this.#backlog.length > MOST_BACKLOG;
    this.#backlog = this.#fellBehind ? "" : this.#backlog + line;
    this.settled = settled;
    this.#news.notify();
  }

  async ready(): Promise<void> {
    if (!this.#snapshot && !this.#backlog && !this.#fellBehind) await this.#news.wait();
  }

  take(record: () => TaskRecord): string {
    const lines = this.#snapshot + (this.#fellBehind ? catchUp(record()) : this.#backlog);
    this.#snapshot = "";
    this.#backlog = "";
    this.#fellBehind = false;
    return lines;
  }
}

function withUsage(event: StreamResponse, { journal, state }: TaskRecord): StreamResponse {
  if (event.statusUpdate && !isActive(state)) {
    event.statusUpdate.metadata = { flotilla: journal.account };
  }
  return event;
}

/** In place of the events that a slow reader missed: each artifact whole, then the status. */
function catchUp(record: TaskRecord): string {
  const { id: taskId, contextId, artifacts = [], status } = record.toTask();
  const updates = artifacts.map((artifact) => lineOf({ artifactUpdate: { taskId, contextId, artifact } }));
  return updates.join("") + lineOf(withUsage({ statusUpdate: { taskId, contextId, status } }, record));
}
