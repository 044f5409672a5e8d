// What one task shows a model: the conversation's history, and what the task adds to it.

import { digest } from "../../base/core/hash.ts";
import { kernelOf } from "../../kernel/run/internal.ts";
import type { Child, Step, TaskContext } from "../../kernel/run/types.ts";
import type { Model } from "./call.ts";
import { currentHead, EMPTY, type Head, readHistory, writeExchange, writeSummary } from "./history.ts";
import { HistoryLimit, MIN_HISTORY_TOKENS } from "./history-limit.ts";
import {
  BYTES_PER_TOKEN,
  estimateTokens,
  type Message,
  render,
  type UserPart,
  userMessage,
} from "./messages.ts";
import { isOverflow, type Overflow } from "./overflow.ts";
import { paragraphs } from "./prompts.ts";
import type { ModelReply } from "./reply.ts";
import { storeText } from "./results.ts";
import { endOfOldest, maxSummaryChars, startOfRecent, summaryPrompt, summaryText } from "./summary.ts";

const KEPT_CHILDREN = 20;
/** For history that is several times the model's window. The last piece takes the rest, without its middle. */
const MAX_SUMMARY_PIECES = 10;

/** `isPartial` says that it stands for only the oldest of what was to be summarized. */
type Summarized = Head & { isPartial?: true };

export interface SummaryOptions {
  /** What the task is working on, which is kept word for word. */
  request?: UserPart[];
  /** Keeps nothing else, not even results that the model has yet to read. */
  isTotal?: boolean;
  /** Whether the model has `read_result`. */
  canRead(): Promise<boolean>;
}

export class Transcript {
  readonly limit: HistoryLimit;
  readonly #task: TaskContext;
  readonly #model: Model;
  readonly #opened: Head;
  #base: Head;
  #history: Message[] | undefined;
  /** All that this task added, and how many of those messages a summary has moved into the base. */
  readonly #added: Message[] = [];
  #moved = 0;
  #tokens: number;
  #skills: string[];

  private constructor(task: TaskContext, head: Head, model: Model, maxTokens: number) {
    this.limit = new HistoryLimit(model, maxTokens, head.capacity);
    this.#task = task;
    this.#model = model;
    this.#opened = head;
    this.#base = head;
    this.#tokens = head.tokens;
    this.#skills = [...head.skills];
  }

  static async open(
    task: TaskContext,
    remember: boolean,
    model: Model,
    maxTokens: number,
  ): Promise<Transcript> {
    const head =
      remember && (await kernelOf(task).step("recall", currentHead, { spendsTokens: false, isLocal: true }));
    return new Transcript(task, head || EMPTY, model, maxTokens);
  }

  get children(): Child[] {
    return this.#opened.children;
  }

  add(...messages: Message[]): void {
    this.#added.push(...messages);
    this.#tokens += estimateTokens(messages);
  }

  /** Those whose bodies are in the history, as `name@version`. */
  get skills(): string[] {
    return this.#skills;
  }

  messages(step: Step): Message[] {
    this.#history ??= readHistory(step, this.#base);
    return [...this.#history, ...this.#added.slice(this.#moved)];
  }

  /** How many of `messages` come from the stored history or from a summary. */
  get remembered(): number {
    return this.#history?.length ?? 0;
  }

  /** Whether a summary would help. `request` is what the task is working on, which is kept word for word. */
  isOver(request: UserPart[] | undefined): boolean {
    const limit = this.limit.tokens;
    if (this.#tokens <= limit) return false;
    // Nothing is gained while the size is due to what the model has yet to read, or to the request itself.
    const fixed = request ? this.#unread() + estimateTokens([userMessage(...request)]) : 0;
    return this.#tokens - fixed >= limit / 2;
  }

  /** Whether there is more than the request and the model's last turn with its results. */
  get hasOlder(): boolean {
    return this.#base.tokens > 0 || this.#added.filter(({ role }) => role === "assistant").length > 1;
  }

  /** Replaces the older messages with a summary. If the model cannot read them at once, it gets them in pieces. */
  async summarize(options: SummaryOptions): Promise<void> {
    let inPieces = false;
    for (let pieces = 1; ; ) {
      const maxChars = this.limit.tokens * BYTES_PER_TOKEN * (inPieces ? 1 : 1.5);
      const result = await this.#summaryStep(options, maxChars, inPieces && pieces < MAX_SUMMARY_PIECES);
      if (isOverflow(result)) {
        this.limit.lower(result);
        inPieces = true;
        continue;
      }
      const { isPartial, ...head } = result;
      this.#base = head;
      this.#history = undefined;
      this.#moved = this.#added.length;
      this.#tokens = head.tokens;
      this.#skills = [];
      if (!isPartial) return;
      pieces++;
    }
  }

  #summaryStep({ request, isTotal, canRead }: SummaryOptions, maxChars: number, mayBePartial: boolean) {
    const limit = this.limit.tokens;
    const split = (step: Step) => {
      const messages = this.messages(step);
      const unread = request && (!isTotal || this.#added.length === 1) ? this.#unread(0) : 0;
      const end = startOfRecent(messages, Math.max(isTotal ? 0 : limit / 4, unread));
      const at = mayBePartial ? endOfOldest(messages.slice(0, end), maxChars) : end;
      return { older: messages.slice(0, at), recent: messages.slice(at), isPartial: at < end || undefined };
    };
    let isReadable = false;
    const record = (reply: ModelReply, step: Step): Summarized => {
      const { older, recent, isPartial } = split(step);
      const reference = storeText(step, render(older), { derived: true });
      const summary = paragraphs(
        `[A summary of the conversation so far]\n${summaryText(reply, older, limit)}`,
        isReadable
          ? `[read_result gives the original messages, under the reference "${reference}".]`
          : undefined,
      );
      const isRepeated = request && !isPartial && recent.length < this.#added.length;
      const repeated = isRepeated ? ["[The request that you are working on]", ...request] : [];
      const messages = [userMessage(summary, ...repeated), ...recent];
      const window = digest(step.idempotencyKey, 16);
      writeSummary(step, window, messages);
      const { exchanges } = this.#opened;
      const tokens = estimateTokens(messages);
      return {
        ...EMPTY,
        window,
        length: messages.length,
        summarized: exchanges,
        exchanges,
        tokens,
        isPartial,
      };
    };
    const call = {
      name: "summarize",
      before: async () => {
        isReadable = await canRead();
      },
      prompt: (step: Step) => summaryPrompt(split(step).older, maxChars, limit),
      onOverflow: (overflow: Overflow) => (limit > MIN_HISTORY_TOKENS ? overflow : undefined),
      maxChars: maxSummaryChars(limit),
    };
    return this.#model.call<Summarized | Overflow>(call, record);
  }

  /** The tokens from the model's last turn on. */
  #unread(from = this.#moved): number {
    const lastTurn = this.#added.findLastIndex(({ role }) => role === "assistant");
    return estimateTokens(this.#added.slice(Math.max(from, lastTurn)));
  }

  /** Adds this task's messages to the conversation. */
  async commit(children: Child[]): Promise<void> {
    const work = (step: Step) => {
      // A task that failed has written its messages so far, and its retry adds the rest. Format 1 saved `true`.
      const written = step.saved === true ? Infinity : Number(step.saved ?? 0);
      const added = this.#added.slice(written);
      if (added.length === 0) return;
      const head = currentHead(step);
      // Where another task has written meanwhile, a summary made here would leave its messages out.
      const alone = head.exchanges === this.#opened.exchanges && head.length === this.#opened.length;
      const base = alone ? this.#base : head;
      const isSummarized = alone && this.#moved > 0;
      const known = new Map([...head.children, ...children].map((child) => [child.taskId, child]));
      const next: Head = {
        ...base,
        exchanges: head.exchanges,
        tokens: base.tokens + estimateTokens(alone ? this.#added.slice(this.#moved) : added),
        // The exchange is stored whole, for the day when the summary is deleted.
        skip: isSummarized ? this.#moved : base.skip,
        skills: alone ? this.#skills : head.skills,
        children: [...known.values()].slice(-KEPT_CHILDREN),
        capacity: this.limit.capacity ?? head.capacity,
      };
      writeExchange(step, next, added);
      step.save(this.#added.length);
    };
    await kernelOf(this.#task).step("remember", work, { exempt: true, transient: true, isLocal: true });
  }
}
