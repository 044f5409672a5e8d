import { nextTick, SECOND } from "../../base/core/time.ts";
import type { Journal } from "../tasks/journal.ts";

/** How long `run` may take to ask for the step that its log says comes next. */
const PATIENCE_MS = 2 * SECOND;

/**
 * Hands step results to `run` one at a time, in the log's order, and lets all that follows from one
 * happen before the next. A replay therefore interleaves concurrent branches exactly as the first run did,
 * and asks for the same steps in the same order.
 */
export class ReplayOrder {
  /** Resolves once the replay is over. No step may run before, since the log might not fit. */
  readonly caughtUp: Promise<void>;
  readonly #catchUp: () => void;
  readonly #script: Journal["script"];
  readonly #recorded: number;
  readonly #hooks: { onMismatch(step: string): void; onQuiet(): void };
  readonly #requested = new Map<string, () => void>();
  #cursor = 0;
  #quiet?: Promise<void>;
  #moving = false;
  #stalled?: ReturnType<typeof setTimeout>;
  #closed = false;

  constructor(script: Journal["script"], hooks: { onMismatch(step: string): void; onQuiet(): void }) {
    ({ promise: this.caughtUp, resolve: this.#catchUp } = Promise.withResolvers<void>());
    this.#script = script;
    this.#recorded = script.length;
    this.#hooks = hooks;
  }

  get replaying(): boolean {
    return this.#cursor < this.#recorded;
  }

  get idle(): boolean {
    return !this.#moving && this.#cursor === this.#script.length;
  }

  /** Resolves when it is this step's turn to have its result. */
  request(step: string): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#requested.set(step, resolve);
    this.#quiet ??= nextTick();
    void this.advance();
    return promise;
  }

  /** A step that the log has and that `run` has not asked for. */
  missing(): string | undefined {
    return this.#script.slice(this.#cursor).find(({ step }) => !this.#requested.has(step))?.step;
  }

  async advance(): Promise<void> {
    if (this.#moving) return;
    this.#moving = true;
    while (!this.#closed) {
      if (this.#cursor >= this.#recorded) this.#catchUp();
      const next = this.#script[this.#cursor];
      const deliver = next && this.#requested.get(next.step);
      if (!next || !deliver) {
        await this.#quiet;
        if (this.#closed) break;
        const now = this.#script[this.#cursor];
        if (now && this.#requested.has(now.step)) continue;
        if (now) this.#stalled ??= setTimeout(() => this.#hooks.onMismatch(now.step), PATIENCE_MS);
        break;
      }
      this.#unstall();
      if (next.isResult) {
        await this.#quiet;
        if (this.#closed) break;
        deliver();
        this.#quiet = nextTick();
      }
      this.#cursor++;
    }
    this.#moving = false;
    if (!this.#closed) this.#hooks.onQuiet();
  }

  close(): void {
    this.#closed = true;
    this.#unstall();
  }

  #unstall(): void {
    if (this.#stalled) clearTimeout(this.#stalled);
    this.#stalled = undefined;
  }
}
