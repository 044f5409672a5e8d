import { applyArtifact } from "./artifacts.ts";
import { type Artifact, isActive, type StreamResponse, type Task } from "./types.ts";

/** The task as a subscriber knows it after one more event. What did not change keeps its identity. */
export function afterEvent(task: Task, event: StreamResponse): Task {
  if (event.task) return event.task;
  if (event.statusUpdate) {
    const { status } = event.statusUpdate;
    const said = status.message && !isActive(status.state) ? [status.message] : [];
    return { ...task, status, history: [...(task.history ?? []), ...said] };
  }
  if (!event.artifactUpdate) return task;
  // The last task may still be on show, so its parts are copied.
  const artifacts = new Map<string, Artifact>();
  for (const artifact of task.artifacts ?? []) applyArtifact(artifacts, { artifact });
  applyArtifact(artifacts, event.artifactUpdate);
  return { ...task, artifacts: [...artifacts.values()] };
}
