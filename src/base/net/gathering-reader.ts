// workerd gives a body one HTTP chunk at a time, however many have arrived, and a read costs more than parsing a model's
// token. A branch of a tee, though, gives at once all that the other branch has read ahead of it.
import { pause } from "../core/time.ts";
import { byteReader } from "./byte-reader.ts";

/** A body of fewer chunks is over before a tee has paid for itself. */
const LEAST_READS = 16;
/** This many reads within this time are a burst, or a reader that has fallen behind. */
const BURST_READS = 4;
const BURST_MS = 16;
/** The longest that a chunk is kept waiting. */
const GATHER_MS = 3;
/** Gathering goes on while it yields this much, which is a few tokens' events. */
const WORTHWHILE_BYTES = 1024;
const AHEAD_BYTES = 32 * 1024;

/** As `byteReader`. While chunks come fast, it lets them gather for a moment, and gives them together. */
export function gatheringReader(response: Response) {
  let reader = byteReader(response);
  let ahead: ReadAhead | undefined;
  let isWorthwhile = false;
  let reads = 0;
  let checkedAt = 0;

  function isBurst(): boolean {
    if (++reads % BURST_READS > 0) return false;
    const before = checkedAt;
    checkedAt = Date.now();
    return reads >= LEAST_READS && checkedAt - before <= BURST_MS;
  }

  async function gather(): Promise<Uint8Array | undefined> {
    if (!ahead) {
      reader.release();
      const [body, other] = (response.body as ReadableStream<Uint8Array>).tee();
      reader = byteReader({ body }, AHEAD_BYTES);
      ahead = new ReadAhead(other);
    }
    await Promise.race([ahead.advance(), pause(GATHER_MS)]);
    const bytes = await reader.read();
    isWorthwhile = (bytes?.length ?? 0) >= WORTHWHILE_BYTES;
    return bytes;
  }

  return {
    read(): Promise<Uint8Array | undefined> {
      if (isWorthwhile || isBurst()) return gather();
      // Otherwise the other branch would keep all that this one reads.
      void ahead?.advance();
      return reader.read();
    },
    cancel(reason?: unknown): Promise<void> {
      ahead?.stop();
      return reader.cancel(reason);
    },
  };
}

/** Reads a branch and throws its bytes away, without a call into JavaScript for each chunk. */
class ReadAhead {
  readonly #stop = new AbortController();
  readonly #reader: ReadableStreamBYOBReader;
  #buffer = new Uint8Array(AHEAD_BYTES);
  #reading?: Promise<void>;

  constructor(branch: ReadableStream<Uint8Array>) {
    // A tee waits for its most demanding reader, so `readAtLeast` on the branch itself would hold the other one up.
    const piped = branch.pipeThrough(new IdentityTransformStream(), { signal: this.#stop.signal });
    this.#reader = piped.getReader({ mode: "byob" });
  }

  /** Resolves after one more buffer, or at the end. The other branch reports any error. */
  advance(): Promise<void> {
    this.#reading ??= this.#reader.readAtLeast(AHEAD_BYTES, this.#buffer).then(
      ({ done, value }) => {
        if (done) return;
        this.#buffer = new Uint8Array(value.buffer);
        this.#reading = undefined;
      },
      () => {},
    );
    return this.#reading;
  }

  stop(): void {
    this.#stop.abort();
  }
}
