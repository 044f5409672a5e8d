// Calls the AI SDK's provider interface directly. `streamText` would check and copy the whole history on
// every turn, and its own retries, tool runs and downloads are all things that must be steps here.

import { Buffer } from "node:buffer";
import type {
  LanguageModelV4,
  LanguageModelV4CallOptions,
  LanguageModelV4FunctionTool,
  LanguageModelV4StreamPart,
} from "@ai-sdk/provider";
import { FlotillaError, toFailure } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import { isControlFlow } from "../../kernel/run/control.ts";
import { type KernelStepOptions, kernelOf } from "../../kernel/run/internal.ts";
import type { Step, TaskContext } from "../../kernel/run/types.ts";
import { mayBeAboutFiles, modelFailure } from "./failures.ts";
import {
  BYTES_PER_TOKEN,
  estimateTokens,
  FILE_TOKENS,
  type FilePart,
  fileLabel,
  filesIn,
  type Message,
  mapFiles,
  textPart,
} from "./messages.ts";
import { type ModelOptions, type OpenModel, resolveModels } from "./providers.ts";
import { type ModelReply, ReplyReader, textOf } from "./reply.ts";

export interface CallOptions extends ModelOptions {
  /** Passed to the provider: `temperature`, `maxOutputTokens`, `reasoning`, `providerOptions` and so on. */
  settings?: Omit<
    LanguageModelV4CallOptions,
    "prompt" | "tools" | "toolChoice" | "responseFormat" | "abortSignal" | "includeRawChunks"
  >;
  /** Further attempts after a 429, a 5xx or a broken connection; 3 by default. */
  retries?: number;
  /** For each attempt; 5 minutes by default. */
  timeoutMs?: number;
}

export interface Prompt {
  instructions?: string;
  messages: Message[];
  tools?: LanguageModelV4FunctionTool[];
  /** A later call will begin with the same messages. */
  cache?: boolean;
}

export interface Call extends Pick<KernelStepOptions, "id" | "input" | "wording" | "before"> {
  name: string;
  /** Asked for only when the step really runs, so a replay reads no history. */
  prompt(step: Step): Prompt | Promise<Prompt>;
  /** The artifact that the text streams into. */
  artifactId?: string;
}

/** One task's use of a model. Once the fallback has taken over, it keeps the task. */
export class Model {
  readonly #task: TaskContext;
  readonly #options: CallOptions;
  readonly #models: OpenModel[];
  #hasFallenBack = false;

  /** Rejects the task if there is no model. */
  constructor(task: TaskContext, options: CallOptions) {
    this.#task = task;
    this.#options = options;
    try {
      this.#models = resolveModels(task.env, options);
    } catch (error) {
      if (!(error instanceof FlotillaError)) throw error;
      task.reject(toFailure(error));
    }
  }

  /** One step. What `record` makes of the reply is its result. */
  async call<T>(call: Call, record: (reply: ModelReply, step: Step) => T): Promise<T> {
    const [open, fallback] = this.#models as [OpenModel, OpenModel?];
    const { retries = 3, timeoutMs } = this.#options;
    const { name, id, input, wording, before } = call;
    const kernel = kernelOf(this.#task);
    const work = async (step: Step) => {
      const model = await open();
      const reply = await this.#ask(model, call, step).catch((error) => {
        throw isControlFlow(error) ? error : modelFailure(model.modelId, error, fallback !== undefined);
      });
      return record(reply, step);
    };
    try {
      return await kernel.step(name, work, {
        kind: "model",
        spendsTokens: false,
        retries,
        timeoutMs,
        id,
        input,
        wording,
        before,
      });
    } catch (error) {
      const failed = error instanceof FlotillaError && ["model_failed", "step_timeout"].includes(error.code);
      if (!failed || this.#hasFallenBack) throw error;
      // Recorded, so that setting or unsetting MODEL_FALLBACK leaves the task on its path.
      const occasion = digest(JSON.stringify([name, error.message, Boolean(this.#options.fallback)]), 8);
      if (!kernel.decide(`has fallback ${occasion}`, fallback !== undefined)) throw error;
      this.#hasFallenBack = true;
      if (fallback) this.#models.shift();
      return this.call(call, record);
    }
  }

  async #ask(model: LanguageModelV4, call: Call, step: Step): Promise<ModelReply> {
    step.annotate({ "gen_ai.provider.name": model.provider, "gen_ai.request.model": model.modelId });
    const prompt = await call.prompt(step);
    const estimate = estimateInput(prompt);
    const meter = await step.reserve(estimate, this.#options.settings?.maxOutputTokens);
    const stream = await this.#open(model, prompt, step).catch((error) => {
      // A request that was refused or never arrived costs nothing. One that is aborted has been counted by now.
      meter.settle(0);
      throw error;
    });
    const reader = new ReplyReader((tokens) => meter.advance(estimate + tokens));
    const texts = reader.read(stream);
    if (call.artifactId) await streamUnlessEmpty(this.#task, texts, call.artifactId);
    else for await (const _ of texts);

    const { reply, usage } = reader;
    // A server that reports no usage must not get round the token budget.
    const input = usage?.inputTokens.total || estimate;
    const output = usage?.outputTokens.total || reader.estimatedTokens;
    step.annotate({
      "gen_ai.usage.input_tokens": input,
      "gen_ai.usage.output_tokens": output,
      "gen_ai.usage.cache_read.input_tokens": usage?.inputTokens.cacheRead,
      "gen_ai.response.finish_reasons": [reply.finish],
    });
    meter.settle(input + output);
    if (reply.finish === "length" || reply.finish === "content-filter") throw cutOff(model, reply);
    return reply;
  }

  /** Nothing says which files a model takes, so one that refuses is asked again with fewer, and told so. */
  async #open(
    model: LanguageModelV4,
    prompt: Prompt,
    step: Step,
  ): Promise<ReadableStream<LanguageModelV4StreamPart>> {
    const { settings } = this.#options;
    const given = settings?.providerOptions;
    const { instructions, messages, tools, cache } = prompt;
    const system = instructions ? [{ role: "system" as const, content: instructions }] : [];
    try {
      const { stream } = await model.doStream({
        ...settings,
        prompt: [...system, ...messages],
        // OpenAI would otherwise make every optional argument a required one.
        tools: tools?.map((tool) =>
          model.provider.startsWith("openai.") ? { ...tool, strict: false } : tool,
        ),
        abortSignal: step.signal,
        providerOptions: {
          ...given,
          // The conversation is stored here, and must not depend on a copy that expires at the provider.
          openai: { store: false, ...given?.openai },
          anthropic: { ...(cache && { cacheControl: { type: "ephemeral" } }), ...given?.anthropic },
        },
      });
      return stream;
    } catch (error) {
      const files = messages.flatMap(filesIn);
      if (files.length === 0 || !mayBeAboutFiles(error)) throw error;
      const withheld = leastLikelyTaken(files);
      step.annotate({ "flotilla.files.withheld": withheld.map(fileLabel) });
      const note = (file: FilePart) =>
        textPart(`[${fileLabel(file)} was attached, but you cannot read it. Say so if it matters.]`);
      const fewer = mapFiles(messages, (file) => (withheld.includes(file) ? note(file) : file));
      return this.#open(model, { ...prompt, messages: fewer }, step);
    }
  }
}

/** All that the provider is sent. A file counts for little, since its cost does not follow from its size. */
function estimateInput({ instructions, tools, messages }: Prompt): number {
  const bytes = Buffer.byteLength(JSON.stringify([instructions, tools]));
  return estimateTokens(messages, () => FILE_TOKENS) + Math.ceil(bytes / BYTES_PER_TOKEN);
}

/** More models take images than take PDFs, and more take PDFs than anything else. */
function leastLikelyTaken(files: FilePart[]): FilePart[] {
  const rank = ({ mediaType }: FilePart) =>
    /^image\/(png|jpeg|gif|webp)$/.test(mediaType) ? 0 : mediaType === "application/pdf" ? 1 : 2;
  const worst = Math.max(...files.map(rank));
  return files.filter((file) => rank(file) === worst);
}

/** A turn that only calls tools leaves the artifact as it is. */
async function streamUnlessEmpty(task: TaskContext, texts: AsyncGenerator<string, void>, id: string) {
  const first = await texts.next();
  if (first.done) return;
  async function* all(text: string) {
    try {
      yield text;
      yield* texts;
    } finally {
      await texts.return();
    }
  }
  await task.stream(all(first.value), { id });
}

function cutOff(model: LanguageModelV4, reply: ModelReply): FlotillaError {
  const [cause, next] =
    reply.finish === "length"
      ? ["its limit on output", "Ask for less, or raise settings.maxOutputTokens."]
      : ["its provider's content filter", "Reword the request."];
  const message = `The model ${model.modelId} was stopped by ${cause} after ${textOf(reply).length} characters.`;
  return new FlotillaError("model_cut_off", message, next);
}
