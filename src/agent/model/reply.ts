import { Buffer } from "node:buffer";
import type {
  LanguageModelV4FinishReason,
  LanguageModelV4ReasoningPart,
  LanguageModelV4StreamPart,
  LanguageModelV4TextPart,
  LanguageModelV4ToolCallPart,
  LanguageModelV4Usage,
} from "@ai-sdk/provider";
import { describeFailure, FlotillaError, messageOf } from "../../base/core/errors.ts";
import { refuseUnsafeIntegers } from "../../base/core/exact-numbers.ts";
import { BYTES_PER_TOKEN } from "./messages.ts";
import type { TextListener } from "./text-stream.ts";
import { afterLoneClosingTag, ThinkTagFilter } from "./think-tags.ts";

type Block = LanguageModelV4TextPart | LanguageModelV4ReasoningPart;

/** What a model said in one turn. */
export interface ModelReply {
  content: (Block | LanguageModelV4ToolCallPart)[];
  /** Why a call's arguments could not be read, by the call's id. */
  malformed?: Record<string, string>;
  finish?: LanguageModelV4FinishReason["unified"];
  /** The provider took the history only without its reasoning. See `validHistory`. */
  afterPlainHistory?: true;
}

export function textOf({ content }: ModelReply): string {
  return content.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** Puts a reply together from a provider's stream. */
export class ReplyReader {
  usage?: LanguageModelV4Usage;
  /** Why it ended, in the provider's own word. */
  rawFinish?: string;
  readonly #reply: ModelReply = { content: [] };
  readonly #thinkTags = new ThinkTagFilter();
  readonly #blocks = new Map<string, Block>();

  readonly #onGrowth: (estimatedTokens: number) => void;
  #bytes = 0;
  /** Calls whose arguments came in pieces, and so have been counted. */
  readonly #streamedCalls = new Set<string>();

  constructor(isHistoryPlain: boolean, onGrowth: (estimatedTokens: number) => void) {
    if (isHistoryPlain) this.#reply.afterPlainHistory = true;
    this.#onGrowth = onGrowth;
  }

  /** Of all that has come so far: text, reasoning and arguments. */
  get estimatedTokens(): number {
    return Math.ceil(this.#bytes / BYTES_PER_TOKEN);
  }

  get reply(): ModelReply {
    const content = this.#reply.content.filter((part) => part.type !== "text" || part.text.trim());
    return { ...this.#reply, content };
  }

  async read(stream: ReadableStream<LanguageModelV4StreamPart>, onText: TextListener): Promise<void> {
    for await (const part of stream) {
      switch (part.type) {
        case "text-start":
        case "text-delta":
        case "text-end": {
          const text = this.#add("text", part);
          if (text && !onText(text)) return;
          break;
        }
        case "reasoning-start":
        case "reasoning-delta":
        case "reasoning-end":
          this.#add("reasoning", part);
          break;
        case "tool-input-delta":
          this.#streamedCalls.add(part.id);
          this.#count(part.delta);
          break;
        case "tool-call":
          if (!this.#streamedCalls.has(part.toolCallId)) this.#count(part.input);
          this.#reply.content.push({
            type: "tool-call",
            toolCallId: part.toolCallId,
            toolName: part.toolName,
            input: this.#arguments(part.toolCallId, part.input),
            providerOptions: part.providerMetadata,
          });
          break;
        case "finish":
          this.#reply.finish = part.finishReason.unified;
          this.rawFinish = part.finishReason.raw;
          this.usage = part.usage;
          break;
        case "error":
          throw part.error;
      }
    }
    const { finish } = this.#reply;
    if (!finish || finish === "error" || finish === "interrupted") throw new Error("Its answer broke off.");
    const rest = this.#thinkTags.flush();
    if (!rest) return;
    this.#reply.content.push({ type: "text", text: rest });
    onText(rest);
  }

  /** Says whether text that `read` has passed on turned out to be reasoning. */
  dropUnopenedReasoning(): boolean {
    const block = this.#reply.content.find((part) => part.type === "text");
    const answer = block && afterLoneClosingTag(block.text);
    if (!block || answer === undefined) return false;
    block.text = answer;
    return true;
  }

  #count(text: string): void {
    // Buffer.byteLength is a call into the runtime, and most text is ASCII.
    this.#bytes += /^\p{ASCII}*$/u.test(text) ? text.length : Buffer.byteLength(text);
    this.#onGrowth(this.estimatedTokens);
  }

  /** Gives the text that it added. */
  #add(
    type: Block["type"],
    part: { id: string; delta?: string; providerMetadata?: Block["providerOptions"] },
  ) {
    const key = `${type} ${part.id}`;
    let block = this.#blocks.get(key);
    if (!block) {
      block = { type, text: "" } as Block;
      this.#blocks.set(key, block);
      this.#reply.content.push(block);
    }
    const { delta = "" } = part;
    const text = type === "text" ? this.#thinkTags.push(delta) : delta;
    block.text += text;
    if (delta) this.#count(delta);
    // Providers sign their reasoning here, and refuse a later turn that does not hand it back.
    block.providerOptions = part.providerMetadata ?? block.providerOptions;
    return text;
  }

  /** Always an object, since providers refuse a history in which a call has anything else. */
  #arguments(id: string, json: string): object {
    try {
      const input = JSON.parse(json.trim() || "{}") ?? {};
      if (typeof input !== "object" || Array.isArray(input)) throw new Error("It is another kind of value.");
      // Some providers' packages have parsed the arguments already, so the digits here prove nothing.
      refuseUnsafeIntegers(input, "It");
      return input;
    } catch (error) {
      const problem = error instanceof FlotillaError ? describeFailure(error) : messageOf(error);
      this.#reply.malformed = { ...this.#reply.malformed, [id]: problem };
      return {};
    }
  }
}
