import { digest } from "../../base/core/hash.ts";
import { nextTick } from "../../base/core/time.ts";
import { type Sendable, toParts } from "../../base/protocol/content.ts";
import type { Part } from "../../base/protocol/types.ts";
import { Ended } from "../run/control.ts";
import type { Scope } from "../run/scope.ts";
import type { ArtifactOptions } from "../run/types.ts";
import { agentMessage, withdraw } from "../tasks/status.ts";
import { currentStep } from "./attempt.ts";
import type { Attempt } from "./step.ts";

/** A source that never waits would starve its readers and every other task, so it is made to pause. */
const CHUNKS_PER_TICK = 256;

function partsOf(content: Sendable, mediaType: string | undefined): Part[] {
  const parts = toParts(content);
  return mediaType ? parts.map((part) => (part.text === undefined ? part : { ...part, mediaType })) : parts;
}

/** What a run shows its caller. Outputs outside steps are numbered, so that a replay repeats none. */
export class Outputs {
  readonly #scope: Scope;
  #count = 0;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** The attempt that the calling code belongs to, if it is one of this run's. */
  get attempt(): Attempt | undefined {
    const running = currentStep.getStore();
    return running?.scope === this.#scope ? running : undefined;
  }

  progress(text: string): void {
    const { log } = this.#scope;
    const place = this.#next();
    // An open question stays on show.
    if (!place || log.record.state !== "TASK_STATE_WORKING") return;
    const message = agentMessage(log, [{ text }]);
    log.append({ type: "status", state: "TASK_STATE_WORKING", message, output: place.output });
  }

  artifact(content: Sendable, options: ArtifactOptions = {}): void {
    // A step that waits runs again from its start. What it sends again must replace, and what is new must not.
    const place = this.#next(this.attempt && JSON.stringify([options.name, toParts(content)]));
    if (place) this.#add(content, options, place);
  }

  /** What `run` returned. It is stored with the task's end, so no earlier run can have sent it. */
  answer(content: Sendable): void {
    const number = Math.max(this.#count, this.#scope.log.record.outputs) + 1;
    this.#add(content, {}, { id: `artifact-${number}` });
  }

  /** Call inside a step. Gives the artifact's id, unless there were no chunks. */
  async stream(
    chunks: AsyncIterable<Sendable> | Iterable<Sendable>,
    { id, name, description, mediaType }: ArtifactOptions,
  ): Promise<string | undefined> {
    const { log } = this.#scope;
    const running = this.attempt;
    const place = this.#next(`stream ${name}`);
    if (!running || !place) throw new Ended();
    const artifactId = id ?? place.id;
    const { step } = place;
    let count = 0;
    try {
      for await (const chunk of chunks) {
        if (running.over) throw new Ended();
        const parts = partsOf(chunk, mediaType);
        const artifact = count === 0 ? { artifactId, name, description, parts } : { artifactId, parts };
        log.append({ type: "artifact", artifact, append: count > 0 || undefined, step });
        if (++count % CHUNKS_PER_TICK === 0) await nextTick();
      }
    } catch (error) {
      // The step may catch this and go on, and half an answer must not stay beside the one that it then gives.
      if (count > 0 && !running.over) withdraw(log, [artifactId]);
      throw error;
    }
    if (running.over) throw new Ended();
    if (count === 0) return undefined;
    // Holding a chunk back to learn whether it is the last would delay every one of them.
    const parts = partsOf("", mediaType);
    log.append({ type: "artifact", artifact: { artifactId, parts }, append: true, lastChunk: true, step });
    return artifactId;
  }

  #add(content: Sendable, options: ArtifactOptions, place: { id: string; step?: string; output?: number }) {
    const { id: artifactId = place.id, name, description, mediaType } = options;
    const artifact = { artifactId, name, description, parts: partsOf(content, mediaType) };
    const { step, output } = place;
    this.#scope.log.append({ type: "artifact", artifact, lastChunk: true, step, output });
  }

  /** Where the next output belongs, unless it must not be sent. */
  #next(kind = ""): { id: string; step?: string; output?: number } | undefined {
    const running = this.attempt;
    if (this.#scope.closed || running?.over) return undefined;
    if (running) {
      const prefix = `artifact-${digest(`${running.key} ${kind}`, 12)}`;
      const count = (running.outputs.get(prefix) ?? 0) + 1;
      running.outputs.set(prefix, count);
      return { id: `${prefix}-${count}`, step: running.key };
    }
    const output = ++this.#count;
    return output > this.#scope.log.record.outputs ? { id: `artifact-${output}`, output } : undefined;
  }
}
