import { appendParts } from "../../base/protocol/artifacts.ts";
import type { Entry, EntryBody } from "../../base/protocol/entries.ts";
import { flotillaOf } from "../../base/protocol/metadata.ts";
import { mayHoldLarge } from "./large-values.ts";
import type { TaskRecord } from "./record.ts";
import { RUNNING, stateCode, type TaskRow, type TaskStore } from "./store.ts";
import { TaskSize } from "./task-size.ts";

const BATCH_LENGTH = 256_000;
/** Entries of polls, after which they are folded. */
const FOLD_AFTER = 64;
const BOUNDED = new Set<Entry["type"]>(["message", "artifact", "result", "saved", "attributes"]);

export interface LogHooks {
  onAppend(log: TaskLog, entry: Entry): void;
  /** `news`: whether the commit holds events, a milestone among them, and a state that was not stored before. */
  onCommit(log: TaskLog, news: { events: boolean; milestone: boolean; state: boolean }): void;
  /** Memory and storage now disagree. */
  onBroken(error: unknown): void;
}

type Chunk = Extract<Entry, { type: "artifact" }>;

/** Whether a caller may see it before it is stored: if its attempt is cut off, the next one adds it anew. */
function mayRunAhead(entry: Entry): boolean {
  if (entry.type === "artifact") return entry.step !== undefined && (entry.append || !entry.lastChunk);
  return entry.type === "spent" || entry.type === "attributes";
}

/** One task's log. Entries take effect in memory at once, and reach storage together at `commit`. */
export class TaskLog {
  readonly record: TaskRecord;
  /** When the task next needs attention. Stored by `commit`. */
  wake: number | null;
  /** The revision under which the parked task could not go on, if a deploy could change that. Likewise. */
  blocked: string | null;
  /** False while it is known that nobody asked for notifications, which saves looking. */
  mayBeWatched: boolean;
  readonly #store: TaskStore;
  readonly #hooks: LogHooks;
  #row?: TaskRow;
  #rows: number;
  readonly #size: TaskSize;
  #lines = "";
  /** Whether `#lines` holds anything that must be stored before a caller is shown more. */
  #isUrgent = false;
  /** Streamed chunks since the last entry, joined into one. */
  #chunk?: Chunk;
  #chunkLength = 0;
  #hasEvents = false;
  #isClosed = false;
  #foldAfter = FOLD_AFTER;
  #committedMilestones: number;

  constructor(
    store: TaskStore,
    hooks: LogHooks,
    record: TaskRecord,
    stored?: { row: TaskRow; rows: number; size: TaskSize },
  ) {
    this.#store = store;
    this.#hooks = hooks;
    this.record = record;
    this.#row = stored?.row;
    this.#rows = stored?.rows ?? 0;
    this.#size = stored?.size ?? new TaskSize();
    this.#committedMilestones = record.milestones;
    this.wake = stored ? stored.row.wake : RUNNING;
    this.blocked = stored?.row.blocked ?? null;
    this.mayBeWatched = stored !== undefined;
  }

  get id(): string {
    return this.record.created.id;
  }

  /** Its place in the order of arrival, once it is stored. */
  get n(): number | undefined {
    return this.#row?.n;
  }

  /** Of its JSON. */
  get length(): number {
    return this.#size.length + this.#chunkLength;
  }

  /** Whether `commitUnlessChunks` would write. */
  get isUrgent(): boolean {
    return this.#isUrgent;
  }

  /** `at` is given for an entry that is copied from another log. */
  append(body: EntryBody, at = Date.now()): void {
    if (this.#isClosed)
      throw new Error(`The log of ${this.id} was not pinned. Open it again after an await.`);
    let entry = body as Entry;
    entry.at = at;
    if (entry.type === "artifact" && entry.append && !entry.lastChunk) this.#addChunk(entry);
    else entry = this.#addLine(entry);
    this.#hasEvents ||= entry.type === "artifact" || entry.type === "status";
    this.record.apply(entry);
    this.#hooks.onAppend(this, entry);
    // Large values have just been written, and must not be stored without the entry that refers to them.
    if (entry.large || this.#chunkLength > BATCH_LENGTH) this.commit();
  }

  close(): void {
    this.commit();
    this.#isClosed = true;
  }

  /** For before anything is shown to a caller. Chunks may run ahead, since a restart replaces them, and so may their cost and trace. */
  commitUnlessChunks(): void {
    if (this.#isUrgent) this.commit();
  }

  /** The object's output gate holds back every response and request until this is on disk. */
  commit(): void {
    this.#closeChunk();
    if (!this.#lines && this.wake === this.#row?.wake && this.blocked === this.#row.blocked) return;
    const { created, state, updatedAt: updated, milestones } = this.record;
    const { id, contextId: context } = created;
    const { wake, blocked } = this;
    const row = { id, context, state: stateCode(state), updated, size: this.#size.length, wake, blocked };
    const milestone = milestones > this.#committedMilestones;
    const news = { events: this.#hasEvents, milestone, state: row.state !== this.#row?.state };
    try {
      this.#row = this.#row ? this.#store.update(this.#row, row) : this.#store.insert(row);
      this.#rows = this.#store.appendLog(this.#row.n, this.#rows, this.#lines);
      if (this.record.trailingPolls > this.#foldAfter) this.#foldPolls(this.#row.n);
      this.#lines = "";
      this.#isUrgent = false;
      this.#hasEvents = false;
      this.#committedMilestones = milestones;
      this.#hooks.onCommit(this, news);
    } catch (error) {
      this.#hooks.onBroken(error);
      throw error;
    }
  }

  /** Gives the entry as it will be read back, which holds no large value in memory. */
  #addLine(entry: Entry): Entry {
    const extracted = mayHoldLarge(entry) ? this.#store.large.extract(entry) : undefined;
    const refs = extracted?.refs ?? [];
    const line = JSON.stringify(refs.length > 0 ? { ...extracted?.rest, large: refs } : entry);
    // An error must always fit, or a full task could not end.
    const isProgress = entry.type === "status" && entry.state === "TASK_STATE_WORKING" && entry.message;
    const isWithdrawal = entry.type === "artifact" && flotillaOf(entry.artifact).withdrawn;
    if (isProgress || (BOUNDED.has(entry.type) && !("error" in entry) && !isWithdrawal)) {
      this.#size.check(this.#chunkLength + line.length, entry.type, refs);
    }
    if (refs.length > 0) extracted?.store({ context: this.record.created.contextId, name: this.id });
    this.#closeChunk();
    this.#write(line);
    this.#isUrgent ||= !mayRunAhead(entry);
    if (refs.length === 0) return entry;
    this.#size.add(0, entry.type, refs);
    return this.#store.parse(line);
  }

  #foldPolls(n: number): void {
    const { rows, length } = this.#store.foldPolls(n, this.#rows);
    this.#rows = rows;
    this.#size.add(-length);
    // A wide fan has many such entries that cannot be folded, and must not be read again at every commit.
    this.#foldAfter = this.record.trailingPolls + Math.max(FOLD_AFTER, 4 * this.record.journal.openChildren);
  }

  #addChunk(entry: Chunk): void {
    const { artifactId, parts } = entry.artifact;
    let length = 0;
    for (const part of parts) length += part.text?.length ?? JSON.stringify(part).length;
    this.#size.check(this.#chunkLength + length);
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
    this.#size.add(line.length + 1);
  }
}
