// Sending a piece of text to a caller costs several times what reading it from a model does, so pieces go together.
import { LightStream } from "../../base/core/light-stream.ts";
import type { TaskContext } from "../../kernel/run/types.ts";

/** No text waits longer than this. */
const HOLD_MS = 21;

/** Is given a model's text as it comes, and says whether it wants more. */
export type TextListener = (text: string) => boolean;

/** Streams the text that `read` finds into an artifact. A turn that only calls tools leaves the artifact as it is. */
export async function streamToArtifact(
  task: TaskContext,
  id: string,
  read: (onText: TextListener) => Promise<void>,
) {
  let gatherer: Gatherer | undefined;
  let streaming: Promise<unknown> | undefined;
  const onText = (text: string) => {
    gatherer ??= new Gatherer();
    if (!streaming) {
      streaming = task.stream(gatherer.chunks, { id });
      // It is awaited below, once the reading has stopped.
      streaming.catch(() => {});
    }
    return gatherer.add(text);
  };
  try {
    await read(onText);
    gatherer?.close();
  } catch (error) {
    if (!gatherer) throw error;
    gatherer.fail(error);
  }
  await streaming;
}

/**
 * A piece waits only if, at the pace so far, another will come in time to go with it. So the first goes at once, and
 * so do all those of a slow model.
 */
class Gatherer {
  #output!: { enqueue(text: string): void; close(): void; error(reason: unknown): void };
  #isWanted = true;
  #held = "";
  #heldSince = 0;
  #lastAt = -Infinity;
  #timer?: ReturnType<typeof setTimeout>;
  readonly chunks = new LightStream<string>({
    start: (controller) => {
      this.#output = controller;
    },
    cancel: () => {
      this.#isWanted = false;
    },
  });

  add(text: string): boolean {
    const now = Date.now();
    const nextAt = now + (now - this.#lastAt);
    if (!this.#held) this.#heldSince = now;
    this.#held += text;
    this.#lastAt = now;
    if (nextAt - this.#heldSince > HOLD_MS) this.#release();
    else this.#timer ??= setTimeout(() => this.#release(), HOLD_MS);
    return this.#isWanted;
  }

  close(): void {
    this.#release();
    this.#output.close();
  }

  fail(error: unknown): void {
    this.#release();
    this.#output.error(error);
  }

  #release(): void {
    if (this.#timer) clearTimeout(this.#timer);
    if (this.#held) this.#output.enqueue(this.#held);
    this.#held = "";
    this.#timer = undefined;
  }
}
