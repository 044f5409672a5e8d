import { Buffer } from "node:buffer";
import type {
  LanguageModelV4Content,
  LanguageModelV4GenerateResult,
  LanguageModelV4Reasoning,
  LanguageModelV4StreamPart,
  LanguageModelV4Text,
} from "@ai-sdk/provider";
import { BYTES_PER_TOKEN } from "./messages.ts";
import type { TextListener } from "./text-stream.ts";

type Block = LanguageModelV4Text | LanguageModelV4Reasoning;

/** Puts a provider's stream together as `doGenerate` would have given it. Unlike `ReplyReader`, it mends nothing. */
export class StreamCollector {
  readonly #content: LanguageModelV4Content[] = [];
  readonly #result: Partial<LanguageModelV4GenerateResult> = {};
  readonly #blocks = new Map<string, Block>();

  /** Throws unless the stream has come to a proper end. */
  get result(): LanguageModelV4GenerateResult {
    const { finishReason, usage, warnings = [] } = this.#result;
    if (!finishReason || !usage || ["error", "interrupted"].includes(finishReason.unified)) {
      throw new Error("Its answer broke off.");
    }
    return { ...this.#result, content: this.#content, finishReason, usage, warnings };
  }

  async read(
    stream: ReadableStream<LanguageModelV4StreamPart>,
    onGrowth: (estimatedTokens: number) => void,
    onText: TextListener = () => true,
  ): Promise<void> {
    let bytes = 0;
    for await (const part of stream) {
      this.#add(part);
      if (!("delta" in part) || !part.delta) continue;
      bytes += Buffer.byteLength(part.delta);
      onGrowth(Math.ceil(bytes / BYTES_PER_TOKEN));
      if (part.type === "text-delta" && !onText(part.delta)) return;
    }
  }

  #add(part: LanguageModelV4StreamPart): void {
    switch (part.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        const key = `${type} ${part.id}`;
        const block: Block = this.#blocks.get(key) ?? { type, text: "" };
        if (!this.#blocks.has(key)) this.#content.push(block);
        this.#blocks.set(key, block);
        if ("delta" in part) block.text += part.delta;
        if ("citations" in part) Object.assign(block, { citations: part.citations });
        block.providerMetadata = part.providerMetadata ?? block.providerMetadata;
        // Some providers use an id again for a later block.
        if (part.type.endsWith("-end")) this.#blocks.delete(key);
        break;
      }
      case "stream-start":
        this.#result.warnings = part.warnings;
        break;
      case "response-metadata":
        this.#result.response = { ...this.#result.response, ...part };
        break;
      case "finish": {
        const { finishReason, usage, providerMetadata } = part;
        Object.assign(this.#result, { finishReason, usage, providerMetadata });
        break;
      }
      case "error":
        throw part.error;
      case "tool-input-start":
      case "tool-input-delta":
      case "tool-input-end":
      case "ping":
      case "raw":
        break;
      default:
        this.#content.push(part);
    }
  }
}
