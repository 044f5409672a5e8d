import type { Failure } from "../../base/core/errors.ts";
import { applyArtifact } from "../../base/protocol/artifacts.ts";
import type { Created, Entry } from "../../base/protocol/entries.ts";
import { flotillaOf, type Held, questionOf } from "../../base/protocol/metadata.ts";
import {
  type Artifact,
  isActive,
  type Message,
  type StreamResponse,
  type Task,
  type TaskState,
  type TaskStatus,
} from "../../base/protocol/types.ts";
import { Journal } from "./journal.ts";
import { isPollEntry } from "./polls.ts";
import { countFailedChildren } from "./step-failure.ts";

const TITLE_LENGTH = 120;

function statusOf({ state, message, at }: { state: TaskState; message?: Message; at: number }): TaskStatus {
  return { state, message, timestamp: new Date(at).toISOString() };
}

function titleOf(message: Message | undefined): string | undefined {
  const [first] = message?.parts ?? [];
  const text = message?.parts
    .values()
    .map((part) => part.text)
    .find(Boolean);
  const title = text ?? first?.text ?? first?.filename ?? first?.url ?? JSON.stringify(first?.data);
  return title?.slice(0, TITLE_LENGTH).toWellFormed();
}

/** What an entry looks like to a subscriber or a webhook, if it shows at all. */
export function eventOf(
  { id: taskId, contextId }: Pick<Created, "id" | "contextId">,
  entry: Entry,
): StreamResponse | undefined {
  if (entry.type === "status") return { statusUpdate: { taskId, contextId, status: statusOf(entry) } };
  if (entry.type !== "artifact") return undefined;
  const { artifact, append, lastChunk } = entry;
  return { artifactUpdate: { taskId, contextId, artifact, append, lastChunk } };
}

/** A task's log, folded. The same code reads a stored log and follows a live one. */
export class TaskRecord {
  readonly created: Created;
  readonly createdAt: number;
  readonly journal = new Journal();
  readonly history: Message[] = [];
  readonly artifacts = new Map<string, Artifact>();
  /** Artifacts from attempts that have not come to a good end, and the step of each. */
  readonly #drafts = new Map<string, string>();
  #status: Extract<Entry, { type: "status" }>;
  /** The artifacts that `run` has sent outside steps, and how many results it had been given by then. */
  readonly sent: { artifact: Artifact; number: number; after: number }[] = [];
  /** The ids of the questions that its caller has been shown, in order. */
  readonly shownQuestions = new Set<string>();
  /** How many of its last entries are those of polls. */
  trailingPolls = 0;
  /** Goes up whenever the task ends, asks or is held, or stops doing so, which is all that a parent wants to hear. */
  milestones = 0;
  /** The task that carries on from this one. */
  retriedAs?: string;

  constructor(created: Created, at: number) {
    this.created = created;
    this.createdAt = at;
    this.#status = { type: "status", state: "TASK_STATE_SUBMITTED", at };
  }

  static from(entries: Entry[]): TaskRecord {
    const created = entries[0] as Created & Entry;
    const record = new TaskRecord(created, created.at);
    for (const entry of entries) record.apply(entry);
    return record;
  }

  get state(): TaskState {
    return this.#status.state;
  }

  get statusMessage(): Message | undefined {
    return this.#status.message;
  }

  get held(): Held | undefined {
    return flotillaOf(this.#status.message).held;
  }

  /** Why it failed, as its caller was told and, in `cause`, as it really was if that differs. */
  get failure(): (Failure & { cause?: string }) | undefined {
    const { failure } = flotillaOf(this.#status.message);
    return failure && { ...failure, cause: this.#status.cause };
  }

  get updatedAt(): number {
    return this.#status.at;
  }

  /** The agent's whole answer, if that was a plain message. */
  get directMessage(): Message | undefined {
    return this.#status.direct ? this.#status.message : undefined;
  }

  apply(entry: Entry): void {
    this.trailingPolls = isPollEntry(entry) ? this.trailingPolls + 1 : 0;
    if (entry.type === "artifact") {
      applyArtifact(this.artifacts, entry);
      if (entry.step) this.#drafts.set(entry.artifact.artifactId, entry.step);
      else this.#drafts.delete(entry.artifact.artifactId);
      const { artifact, output: number, after = this.journal.results } = entry;
      if (number) this.sent.push({ artifact, number, after });
    } else if (entry.type === "status") {
      const changesHold = !this.held !== !flotillaOf(entry.message).held;
      if (!isActive(entry.state) || !isActive(this.state) || changesHold) this.milestones++;
      // Progress reports are not part of the conversation.
      if (entry.message && !isActive(entry.state)) this.history.push(entry.message);
      const question = questionOf({ status: entry });
      if (question) this.shownQuestions.add(question.id);
      this.#status = entry;
    } else if (entry.type === "retried") {
      this.retriedAs = entry.as;
      this.milestones++;
    } else {
      // What staff answer is for `run`, which chooses what to tell the caller.
      if (entry.type === "message" && entry.by === undefined) this.history.push(entry.message);
      if (entry.type === "result" || (entry.type === "wait" && !entry.error)) {
        for (const id of this.draftsOf(entry.step)) this.#drafts.delete(id);
      }
      this.journal.apply(entry);
    }
  }

  /** Shares its parts with the record: serialise it before the task goes on. */
  toTask(options: { historyLength?: number; includeArtifacts?: boolean } = {}): Task {
    const { id, contextId, traceId, parent, retry } = this.created;
    const { historyLength = Infinity, includeArtifacts = this.artifacts.size > 0 } = options;
    const title = titleOf(this.history[0]);
    return {
      id,
      contextId,
      status: statusOf(this.#status),
      artifacts: includeArtifacts ? [...this.artifacts.values()] : undefined,
      history: historyLength === 0 ? undefined : this.history.slice(-historyLength),
      metadata: {
        flotilla: {
          title,
          createdAt: new Date(this.createdAt).toISOString(),
          failedChildren: countFailedChildren(this.journal),
          traceId,
          parent,
          held: this.held,
          retryOf: retry?.of,
          retriedAs: this.retriedAs,
          ...this.journal.account,
        },
      },
    };
  }

  /** Of one step, or of all. */
  draftsOf(step?: string): string[] {
    if (this.#drafts.size === 0) return [];
    return [...this.#drafts].filter(([, writer]) => (step ?? writer) === writer).map(([id]) => id);
  }
}
