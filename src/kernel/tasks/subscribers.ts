import { SECOND } from "../../base/core/time.ts";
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

/** Gets each event as a line of JSON, if it `reads`, and whether the task has now ended or asks. */
interface Listener {
  reads: boolean;
  hear(line: string, settled: boolean, record: TaskRecord): void;
}

/** Who listens to which task. Kept apart from the logs, since a task leaves memory while they wait. */
export class Subscribers {
  readonly #listeners = new Map<string, Set<Listener>>();

  publish({ id, record }: TaskLog, entry: Entry): void {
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
          this.#remove(id, listener);
          resolve(record);
        },
      };
      this.#add(id, listener);
    });
  }

  /** A snapshot, then every event until the task ends or asks, with no gap between them. */
  subscribe({ id, record }: TaskLog, historyLength?: number): Reader {
    const reader = new Reader(lineOf({ task: record.toTask({ historyLength }) }));
    this.#add(id, reader);
    return reader;
  }

  /** What the reader has and will have. Where there will be no more, that needs no stream. */
  drain(logs: TaskLogs, id: string, reader: Reader): string | Response {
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
          pieces = logs.store.large.expand(take() || "\n").pieces[Symbol.iterator]();
          isLast = reader.settled;
          piece = pieces.next();
        }
        controller.enqueue(encoder.encode(piece.value));
      },
      cancel: () => this.#remove(id, reader),
    };
    return new Response(new ReadableStream(source, { highWaterMark: 0 }));
  }

  #add(id: string, listener: Listener): void {
    this.#listeners.set(id, (this.#listeners.get(id) ?? new Set()).add(listener));
  }

  #remove(id: string, listener: Listener): void {
    const listeners = this.#listeners.get(id);
    if (listeners?.delete(listener) && listeners.size === 0) this.#listeners.delete(id);
  }
}

/** The events that one subscriber has yet to read. The task never waits for it. */
class Reader implements Listener {
  readonly reads = true;
  settled = false;
  #snapshot: string;
  #backlog = "";
  #fellBehind = false;
  #notify?: () => void;

  constructor(snapshot: string) {
    this.#snapshot = snapshot;
  }

  hear(line: string, settled: boolean): void {
    this.#fellBehind ||= this.#backlog.length > MOST_BACKLOG;
    this.#backlog = this.#fellBehind ? "" : this.#backlog + line;
    this.settled = settled;
    this.#notify?.();
  }

  /** Resolves when there is something to send, if only a keep-alive. */
  async ready(): Promise<void> {
    if (this.#snapshot || this.#backlog || this.#fellBehind) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, KEEP_ALIVE_MS);
    this.#notify = resolve;
    await promise;
    this.#notify = undefined;
    clearTimeout(timer);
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
