import { flotillaOf } from "./metadata.ts";
import type { Artifact, Part, TaskArtifactUpdateEvent } from "./types.ts";

function isText(part: Part | undefined): part is Part & { text: string } {
  return part?.text !== undefined && !part.metadata && !part.filename;
}

/** Adds chunks in place. Runs of text join into one part, so that a stream reads as what it spelled. */
export function appendParts(parts: Part[], chunks: Part[]): void {
  for (const chunk of chunks) {
    const last = parts.at(-1);
    if (isText(last) && isText(chunk) && last.mediaType === chunk.mediaType) {
      parts[parts.length - 1] = { text: last.text + chunk.text, mediaType: last.mediaType };
    } else if (chunk.text !== "") parts.push(chunk);
  }
}

/** A2A cannot delete an artifact, so it is replaced by an empty one that says so. */
export function withdrawal(artifactId: string): Artifact {
  return { artifactId, parts: [{ text: "" }], metadata: { flotilla: { withdrawn: true } } };
}

export function applyArtifact(
  artifacts: Map<string, Artifact>,
  { artifact, append }: Pick<TaskArtifactUpdateEvent, "artifact" | "append">,
): void {
  const known = append ? artifacts.get(artifact.artifactId) : undefined;
  if (known) appendParts(known.parts, artifact.parts);
  else if (flotillaOf(artifact).withdrawn) artifacts.delete(artifact.artifactId);
  else artifacts.set(artifact.artifactId, { ...artifact, parts: [...artifact.parts] });
}
