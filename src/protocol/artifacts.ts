import type { Artifact, Part, TaskArtifactUpdateEvent } from "./types.ts";

function isText(part: Part | undefined): part is Part & { text: string } {
  return part?.text !== undefined && !part.metadata && !part.filename;
}

/** Adds chunks in place. Runs of text join into one part, so that a stream reads as what it spelled. */
export function appendParts(parts: Part[], chunks: Part[]): void {
  for (const chunk of chunks) {
    const last = parts.at(-1);
    if (isText(last) && isText(chunk) && last.mediaType === chunk.mediaType) {
      parts[parts.length - 1] = { ...last, text: last.text + chunk.text };
    } else if (chunk.text !== "") parts.push(chunk);
  }
}

export function applyArtifact(
  artifacts: Map<string, Artifact>,
  { artifact, append }: Pick<TaskArtifactUpdateEvent, "artifact" | "append">,
): void {
  const known = append ? artifacts.get(artifact.artifactId) : undefined;
  if (known) appendParts(known.parts, artifact.parts);
  else artifacts.set(artifact.artifactId, { ...artifact, parts: [...artifact.parts] });
}
