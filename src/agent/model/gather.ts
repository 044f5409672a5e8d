// Sending a piece of text to a caller costs several times what reading it from a model does, so pieces go together.
import { LightStream } from "../../base/core/light-stream.ts";

/** No text waits longer than this. */
const HOLD_MS = 21;

/**
 * Gives `first` at once, and the rest in fewer pieces. A piece waits only if, at the pace so far, another will come in
 * time to go with it, so nothing of a slow model's waits.
 */
export function gather(first: string, rest: AsyncIterable<string>): AsyncIterable<string> {
  let isCanceled = false;
  return new LightStream<string>({
    async start(controller) {
      let held = "";
      let [heldSince, lastAt] = [0, Date.now()];
      let timer: ReturnType<typeof setTimeout> | undefined;
      const release = () => {
        if (timer) clearTimeout(timer);
        if (held) controller.enqueue(held);
        held = "";
        timer = undefined;
      };
      controller.enqueue(first);
      try {
        for await (const text of rest) {
          if (isCanceled) break;
          const now = Date.now();
          const nextAt = now + (now - lastAt);
          if (!held) heldSince = now;
          held += text;
          lastAt = now;
          if (nextAt - heldSince > HOLD_MS) release();
          else timer ??= setTimeout(release, HOLD_MS);
        }
      } finally {
        release();
      }
      controller.close();
    },
    cancel() {
      isCanceled = true;
    },
  });
}
