import type { Failure } from "../../base/core/errors.ts";
import { SECOND } from "../../base/core/time.ts";
import { applyArtifact } from "../../base/protocol/artifacts.ts";
import { Content } from "../../base/protocol/content.ts";
import { flotillaOf, type Question, type Usage } from "../../base/protocol/metadata.ts";
import type { EventStream } from "../../base/protocol/operations.ts";
import {
  type Artifact,
  isActive,
  isInterrupted,
  isTerminal,
  type Part,
  type StreamResponse,
  type TaskState,
  type TaskStatus,
} from "../../base/protocol/types.ts";
import { addUsage, NO_USAGE, readUsage } from "../../base/protocol/usage.ts";

/** After this long without an event, the parent stops listening and parks. */
const QUIET_MS = 3 * SECOND;

/** How a child stood when it was last seen. This is what a delegation step records. */
export interface ChildSnapshot {
  taskId?: string;
  contextId?: string;
  state: TaskState;
  artifacts: Artifact[];
  /** Of its status message. */
  parts: Part[];
  question?: Question;
  failure?: Failure;
  usage?: Usage;
}

/** A child's events, folded as they come. */
export class ChildView {
  taskId?: string;
  contextId?: string;
  status: TaskStatus = { state: "TASK_STATE_SUBMITTED" };
  usage?: Usage;
  unsettled?: Usage;
  readonly #artifacts = new Map<string, Artifact>();

  get question(): Question | undefined {
    const { state, message, timestamp = "" } = this.status;
    if (!isInterrupted(state)) return undefined;
    return (
      flotillaOf(message).question ?? {
        id: message?.messageId || timestamp,
        kind: state === "TASK_STATE_AUTH_REQUIRED" ? "auth" : "input",
        text: new Content(message?.parts ?? []).text || "The agent needs more input.",
      }
    );
  }

  see({ task, message, statusUpdate, artifactUpdate }: StreamResponse): void {
    const source = task ?? message ?? statusUpdate ?? artifactUpdate;
    this.taskId ||= task?.id ?? (message ?? statusUpdate ?? artifactUpdate)?.taskId;
    this.contextId ||= source?.contextId;
    // A snapshot that leaves an artifact out takes nothing back.
    for (const artifact of task?.artifacts ?? []) applyArtifact(this.#artifacts, { artifact });
    if (artifactUpdate) applyArtifact(this.#artifacts, artifactUpdate);
    if (message) this.status = { state: "TASK_STATE_COMPLETED", message };
    this.status = (task ?? statusUpdate)?.status ?? this.status;
    const { usage, unsettled } = flotillaOf(task ?? message ?? statusUpdate);
    if (!usage) return;
    this.usage = addUsage(NO_USAGE, readUsage(usage));
    this.unsettled = unsettled && addUsage(NO_USAGE, readUsage(unsettled));
  }

  /** Reads until the child ends, asks or goes quiet, or until `until`. The first event may take longer. */
  async listen(stream: EventStream, until: number, signal: AbortSignal, onFirst: () => void): Promise<void> {
    const reader = stream.getReader();
    const hangUp = () => void reader.cancel().catch(() => {});
    let timer: ReturnType<typeof setTimeout> | undefined;
    signal.addEventListener("abort", hangUp);
    try {
      for (let read = await reader.read(); !read.done; read = await reader.read()) {
        if (read.value.length === 0) continue;
        let settled = false;
        for (const json of read.value) {
          const event: StreamResponse = JSON.parse(json);
          this.see(event);
          // The snapshot that opens an answer's stream may still show the question that it answers.
          settled = event.task ? isTerminal(this.status.state) : !isActive(this.status.state);
        }
        if (timer === undefined) onFirst();
        else clearTimeout(timer);
        if (settled || Date.now() >= until) break;
        timer = setTimeout(hangUp, Math.min(QUIET_MS, until - Date.now()));
      }
    } finally {
      if (timer !== undefined) clearTimeout(timer);
      signal.removeEventListener("abort", hangUp);
      hangUp();
    }
  }

  toSnapshot(): ChildSnapshot {
    const { taskId, contextId, status, question, usage } = this;
    const { failure } = flotillaOf(status.message);
    const artifacts = [...this.#artifacts.values()];
    const parts = status.message?.parts ?? [];
    return { taskId, contextId, state: status.state, artifacts, parts, question, failure, usage };
  }
}
