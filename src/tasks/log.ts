import { limitExceeded } from "../core/limits.ts";
import { appendParts } from "../protocol/artifacts.ts";
import type { Entry, EntryBody } from "../protocol/entries.ts";
import type { TaskRecord } from "./record.ts";
import { RUNNING, stateCode, type TaskRow, type TaskStore } from "./store.ts";

/** A task is read into memory whole, and an isolate has 128 MB. Room to echo a 10 MB file, and more. */
const MOST_LENGTH = 40_000_000;
const BATCH_LENGTH = 256_000;
const BOUNDED = new Set<Entry["type"]>(["message", "artifact", "result", "saved", "attributes"]);

export interface LogHooks {
  onAppend(log: TaskLog, entry: Entry): void;
  /** `news`: whether the commit holds events, and among them a change of turn. */
  onCommit(log: TaskLog, news: { events: boolean; turn: boolean }): void;
  /** Memory and storage now disagree. */
  onBroken(error: unknown): void;
}

type Chunk = Extract<Entry, { type: "artifact" }>;

/** One task's log. Entries take effect in memory at once, and reach storage together at `commit`. */
export class TaskLog {
  readonly record: TaskRecord;
  /** When the task next needs attention. Stored by `commit`. */
  wake: number | null;
  /** False while it is known that nobody asked for notifications, which saves looking. */
  mayBeWatched: boolean;
  readonly #store: TaskStore;
  readonly #hooks: LogHooks;
  #row?: TaskRow;
  #rows: number;
  #size: number;
  #lines = "";
  /** Streamed chunks since the last entry, joined into one. */
  #chunk?: Chunk;
  #chunkLength = 0;
  #hasEvents = false;
  #committedTurns: number;

  constructor(
    store: TaskStore,
    hooks: LogHooks,
    record: TaskRecord,
    stored?: { row: TaskRow; rows: number; size: number },
  ) {
    this.#store = store;
    this.#hooks = hooks;
    this.record = record;
    this.#row = stored?.row;
    this.#rows = stored?.rows ?? 0;
    this.#size = stored?.size ?? 0;
    this.#committedTurns = record.turns;
    this.wake = stored ? stored.row.wake : RUNNING;
    this.mayBeWatched = stored !== undefined;
  }

  get id(): string {
    return this.record.created.id;
  }

  /** Its place in the order of arrival, once it is stored. */
  get n(): number | undefined {
    return this.#row?.n;
  }

  append(body: EntryBody): void {
    const entry = body as Entry;
    entry.at = Date.now();
    if (entry.type === "artifact" && entry.append && !entry.lastChunk) this.#addChunk(entry);
    else this.#addLine(entry);
    this.#hasEvents ||= entry.type === "artifact" || entry.type === "status";
    this.record.apply(entry);
    this.#hooks.onAppend(this, entry);
    if (this.#chunkLength > BATCH_LENGTH) this.commit();
  }

  /** For before anything is shown to a caller. Chunks may run ahead, since a restart replaces them. */
  commitUnlessChunks(): void {
    if (this.#lines) this.commit();
  }

  /** The object's output gate holds back every response and request until this is on disk. */
  commit(): void {
    this.#closeChunk();
    if (!this.#lines && this.wake === this.#row?.wake) return;
    const { created, state, updatedAt: updated, turns } = this.record;
    const { id, contextId: context } = created;
    const row = { id, context, state: stateCode(state), updated, size: this.#size, wake: this.wake };
    const news = { events: this.#hasEvents, turn: turns > this.#committedTurns };
    try {
      this.#row = this.#row ? this.#store.update(this.#row, row) : this.#store.insert(row);
      this.#rows = this.#store.appendLog(this.#row.n, this.#rows, this.#lines);
      this.#lines = "";
      this.#hasEvents = false;
      this.#committedTurns = turns;
      this.#hooks.onCommit(this, news);
    } catch (error) {
      this.#hooks.onBroken(error);
      throw error;
    }
  }

  #addLine(entry: Entry): void {
    const line = JSON.stringify(entry);
    // An error must always fit, or a full task could not end.
    const isProgress = entry.type === "status" && entry.state === "TASK_STATE_WORKING" && entry.message;
    if (isProgress || (BOUNDED.has(entry.type) && !("error" in entry))) this.#checkRoom(line.length);
    this.#closeChunk();
    this.#write(line);
  }

  #addChunk(entry: Chunk): void {
    const { artifactId, parts } = entry.artifact;
    let length = 0;
    for (const part of parts) length += part.text?.length ?? JSON.stringify(part).length;
    this.#checkRoom(length);
    if (this.#chunk?.artifact.artifactId !== artifactId) this.#closeChunk();
    this.#chunk ??= { ...entry, artifact: { artifactId, parts: [] } };
    appendParts(this.#chunk.artifact.parts, parts);
    this.#chunkLength += length;
  }

  #closeChunk(): void {
    if (this.#chunk) this.#write(JSON.stringify(this.#chunk));
    this.#chunk = undefined;
    this.#chunkLength = 0;
  }

  #write(line: string): void {
    this.#lines += `${line}\n`;
    this.#size += line.length + 1;
  }

  #checkRoom(length: number): void {
    if (this.#size + this.#chunkLength + length <= MOST_LENGTH) return;
    throw limitExceeded("What this task has stored", "40 MB", "Keep large files in R2 and pass their URLs.");
  }
}
