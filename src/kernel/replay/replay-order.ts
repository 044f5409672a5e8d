import { SECOND } from "../../base/core/time.ts";
import type { Wording } from "../../base/protocol/entries.ts";
import type { Mismatch } from "../../base/protocol/operations.ts";
import type { Ticks } from "../run/ticks.ts";
import type { Journal } from "../tasks/journal.ts";
import { findAmbiguous, type Rewording } from "./wording.ts";

/** How long `run` may take to ask for the log's next step: if it has asked for another one, and if not. */
const PATIENCE_MS = 2 * SECOND;
const SLOW_CODE_MS = 15 * SECOND;
/** An approval whose text holds the time would otherwise be asked for ever. */
const MOST_REPLACEMENTS = 3;

export interface StepRequest {
  /** Becomes the logged step's key if the request is matched with one by its wording. */
  key: string;
  kind: string;
  name: string;
  wording?: Wording;
  /** Called when it is the step's turn to have its result. */
  deliver(): void;
  /** For an approval that has replaced one in the middle of the log: the replay cannot go on without its answer. */
  askEarly?(): void;
}

interface Hooks {
  onMismatch(held: Mismatch): void;
  onReplace(logged: string, request: StepRequest): void;
  onPause(): void;
  onCaughtUp(): void;
  onQuiet(): void;
}

function labelOf({ kind, name = "" }: { kind?: string; name?: string }): string {
  return `${kind} ${JSON.stringify(name.length > 80 ? `${name.slice(0, 80).toWellFormed()}…` : name)}`;
}

/**
 * Hands step results to `run` one at a time, in the log's order, and lets all that follows from one
 * happen before the next. A replay therefore interleaves concurrent branches exactly as the first run did,
 * and asks for the same steps in the same order. Where it does not, this says where the two part ways.
 */
export class ReplayOrder {
  /** Resolves once the replay is over. No step may run before, since the log might not fit. */
  readonly caughtUp: Promise<void>;
  /** The replay has stopped at an approval that is being asked again. */
  isPaused = false;
  /** How many results `run` has been given. */
  delivered = 0;
  readonly #catchUp: () => void;
  readonly #journal: Journal;
  readonly #recorded: number;
  readonly #ticks: Ticks;
  readonly #hooks: Hooks;
  readonly #requested = new Map<string, StepRequest>();
  /** Asked for during the replay, which has not come to them. */
  readonly #early = new Set<StepRequest>();
  readonly #reworded: (Rewording & { request: StepRequest })[] = [];
  #cursor = 0;
  #quiet?: Promise<void>;
  #moving = false;
  #isLive = false;
  #stalled?: ReturnType<typeof setTimeout>;
  #closed = false;

  constructor(journal: Journal, ticks: Ticks, hooks: Hooks) {
    ({ promise: this.caughtUp, resolve: this.#catchUp } = Promise.withResolvers<void>());
    this.#journal = journal;
    this.#recorded = journal.script.length;
    this.#ticks = ticks;
    this.#hooks = hooks;
  }

  get replaying(): boolean {
    return this.#cursor < this.#recorded;
  }

  get idle(): boolean {
    return !this.#moving && (this.isPaused || this.#cursor === this.#journal.script.length);
  }

  request(request: StepRequest): void {
    const taken = this.#requested.get(request.key);
    // An exact match always wins, so the request that was matched with this step by its wording was a new one.
    if (taken) this.#hooks.onMismatch(this.#held(request.key, taken));
    else {
      this.#requested.set(request.key, request);
      if (this.replaying) this.#early.add(request);
      this.#quiet = this.#ticks.next();
      if (!this.#moving) void this.advance();
    }
  }

  /** For when `run` is over: what is wrong, if the log has a step that it never asked for. */
  mismatch(): Mismatch | undefined {
    const rest = this.#journal.script.slice(this.#cursor, this.#recorded);
    const missing = rest.find(({ step }) => !this.#requested.has(step) && !this.#matchWording(step));
    return missing ? this.#held(missing.step, this.#stray()) : this.#ambiguity();
  }

  async advance(): Promise<void> {
    if (this.#moving) return;
    this.#moving = true;
    this.isPaused = false;
    while (!this.#closed) {
      if (!this.replaying && !this.#isLive) this.#goLive();
      const next = this.#journal.script[this.#cursor];
      const request = next && this.#requested.get(next.step);
      if (!next || !request) {
        await this.#quiet;
        const now = this.#closed ? undefined : this.#journal.script[this.#cursor]?.step;
        if (!now) break;
        if (this.#requested.has(now) || this.#matchWording(now) || this.#replaceApproval(now)) continue;
        if (!this.#closed) this.#stall(now);
        break;
      }
      this.#unstall();
      this.#early.delete(request);
      if (next.isResult) {
        await this.#quiet;
        this.isPaused = !this.#journal.step(next.step).result;
        if (this.isPaused && !this.#closed) {
          this.#hooks.onPause();
          request.askEarly?.();
        }
        if (this.#closed || this.isPaused) break;
        this.delivered++;
        request.deliver();
        this.#quiet = this.#ticks.next();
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

  #goLive(): void {
    const ambiguity = this.#ambiguity();
    if (ambiguity) this.#hooks.onMismatch(ambiguity);
    else {
      this.#isLive = true;
      this.#hooks.onCaughtUp();
      this.#catchUp();
    }
  }

  /** The first request that fits `test`, of those that have no place in the log. */
  #unmatched(test: (request: StepRequest) => boolean): StepRequest | undefined {
    const { script } = this.#journal;
    const isLogged = ({ key }: StepRequest) =>
      this.#journal.step(key).startedAt !== undefined && script.some(({ step }) => step === key);
    return this.#early.values().find((request) => test(request) && !isLogged(request));
  }

  #matchWording(key: string): boolean {
    const logged = this.#journal.step(key).wording;
    const request = logged && this.#unmatched(({ wording }) => wording?.shape === logged.shape);
    if (!logged || !request?.wording) return false;
    this.#requested.delete(request.key);
    this.#requested.set(key, Object.assign(request, { key }));
    this.#early.delete(request);
    this.#reworded.push({ logged, requested: request.wording, request });
    return true;
  }

  /** An approval is the one step that can simply be taken again: it has no effect but to ask. */
  #replaceApproval(key: string): boolean {
    const { kind, replaces = 0 } = this.#journal.step(key);
    const request = kind === "approve" && this.#unmatched((candidate) => candidate.kind === kind);
    if (!request || (replaces >= MOST_REPLACEMENTS && !this.#journal.step(request.key).startedAt))
      return false;
    this.#hooks.onReplace(key, request);
    return !this.#closed;
  }

  #ambiguity(): Mismatch | undefined {
    const { request } = (!this.#isLive && findAmbiguous(this.#reworded)) || {};
    if (!request) return undefined;
    const logged = labelOf(request);
    return {
      logged,
      requested: logged,
      position: this.#cursor,
      message: `The text of several steps like ${logged} has changed, and nothing says which is which.`,
    };
  }

  #stray(): StepRequest | undefined {
    return this.#unmatched(() => true) ?? this.#early.values().next().value;
  }

  #held(key: string, request: StepRequest | undefined): Mismatch {
    const logged = labelOf(this.#journal.step(key));
    const requested = request && labelOf(request);
    const instead = !requested
      ? "no step there"
      : requested === logged
        ? "that step with other arguments"
        : requested;
    const message = `The log has ${logged}, and the code asks for ${instead}.`;
    return { logged, requested, message, position: this.#cursor };
  }

  #stall(key: string): void {
    this.#unstall();
    const patienceMs = this.#early.size > 0 ? PATIENCE_MS : SLOW_CODE_MS;
    this.#stalled = setTimeout(() => this.#hooks.onMismatch(this.#held(key, this.#stray())), patienceMs);
  }

  #unstall(): void {
    if (this.#stalled) clearTimeout(this.#stalled);
    this.#stalled = undefined;
  }
}
