// Reading what an object or a sibling streams.

import { ByteLimit, LARGE_BYTES, type Lease } from "../core/byte-limit.ts";
import { LightStream } from "../core/light-stream.ts";
import { lineSplitter } from "../core/lines.ts";
import { MINUTE, SECOND } from "../core/time.ts";
import { byteReader } from "../net/byte-reader.ts";
import type { EventStream } from "../protocol/operations.ts";

/** Limits the large answers and events in memory. Their data is safe on disk, so a reader may wait long. */
export const ANSWERS = new ByteLimit();
export const ANSWER_PATIENCE_MS = 2 * MINUTE;
/** How long a reader that is slow to take a large event may keep others waiting. */
const SLOW_READER_MS = 10 * SECOND;
/** An event's length is unknown in advance, so past this many bytes it reserves the most that one can need. */
const LONG_EVENT_BYTES = 8 * LARGE_BYTES;

export function eventBatches(response: Response): EventStream {
  const reader = byteReader(response);
  const decoder = new TextDecoder();
  const split = lineSplitter();
  let lease: Lease | undefined;
  let lapse: ReturnType<typeof setTimeout> | undefined;
  let isCanceled = false;
  const release = () => {
    if (lapse) clearTimeout(lapse);
    lease?.release();
    lease = lapse = undefined;
  };

  async function nextLines(): Promise<string[] | undefined> {
    for (let length = 0; !isCanceled; ) {
      const bytes = await reader.read();
      if (!bytes) break;
      const lines = split(decoder.decode(bytes, { stream: true }));
      if (lines.length > 0) return lines.filter(Boolean);
      length += bytes.length;
      if (length > LONG_EVENT_BYTES) lease ??= await ANSWERS.take(Infinity, ANSWER_PATIENCE_MS);
    }
    return undefined;
  }

  return new LightStream<string[]>({
    async pull(controller) {
      release();
      let lines: string[] | undefined;
      try {
        lines = await nextLines();
      } finally {
        if (lease && lines && !isCanceled) lapse = setTimeout(release, SLOW_READER_MS);
        else release();
      }
      if (isCanceled) return;
      if (lines) controller.enqueue(lines);
      else controller.close();
    },
    cancel(reason) {
      isCanceled = true;
      release();
      return reader.cancel(reason);
    },
  });
}
