import { appendParts } from "../protocol/artifacts.ts";
import { isActive, type StreamResponse, type Task } from "../protocol/types.ts";

/** The task as a subscriber knows it after one more event. What did not change keeps its identity. */
export function afterEvent(task: Task, event: StreamResponse): Task {
  if (event.task) return event.task;
  if (event.statusUpdate) {
    const { status } = event.statusUpdate;
    const said = status.message && !isActive(status.state) ? [status.message] : [];
    return { ...task, status, history: [...(task.history ?? []), ...said] };
  }
  if (!event.artifactUpdate) return task;
  const { artifact, append } = event.artifactUpdate;
  const artifacts = task.artifacts ?? [];
  const index = artifacts.findIndex(({ artifactId }) => artifactId === artifact.artifactId);
  const known = artifacts[index];
  if (!known) return { ...task, artifacts: [...artifacts, artifact] };
  if (!append) return { ...task, artifacts: artifacts.with(index, artifact) };
  const parts = [...known.parts];
  appendParts(parts, artifact.parts);
  return { ...task, artifacts: artifacts.with(index, { ...known, parts }) };
}
