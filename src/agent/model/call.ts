import type { LanguageModelV4 } from "@ai-sdk/provider";
import { setting } from "../../base/core/env.ts";
import { FlotillaError, toFailure } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import { STEP_INPUT } from "../../base/protocol/spans.ts";
import { isControlFlow } from "../../kernel/run/control.ts";
import { type KernelStepOptions, kernelOf } from "../../kernel/run/internal.ts";
import type { Step, TaskContext } from "../../kernel/run/types.ts";
import { defineModelCheck } from "../worker/verifier.ts";
import { modelFailure } from "./failures.ts";
import { CallMeter } from "./meter.ts";
import { type Overflow, overflowInError, overflowInReply } from "./overflow.ts";
import { type ModelOptions, type ResolvedModel, resolveModels } from "./providers.ts";
import { type ModelReply, ReplyReader, textOf } from "./reply.ts";
import { type ModelSettings, type Prompt, sendPrompt } from "./request.ts";
import { RetryPolicy } from "./retries.ts";
import { streamToArtifact } from "./text-stream.ts";
import { tracedPrompt } from "./traced-prompt.ts";

export interface CallOptions extends ModelOptions {
  /** Passed to the provider: `temperature`, `maxOutputTokens`, `reasoning`, `providerOptions` and so on. */
  settings?: ModelSettings;
  /**
   * Further attempts after a 429, a 5xx or a broken connection. By default they outlast an outage of about two
   * minutes, or are 3 if there is a fallback.
   */
  retries?: number;
  /** For each attempt; 5 minutes by default. */
  timeoutMs?: number;
}

export interface CallIdentity extends Pick<KernelStepOptions, "id" | "input" | "wording" | "before"> {
  name: string;
}

export interface Call<T> extends CallIdentity {
  /** Asked for only when the step really runs, so a replay reads no history. */
  prompt(step: Step): Prompt | Promise<Prompt>;
  /** The artifact that the text streams into. */
  artifactId?: string;
  /** The step's result for a prompt that did not fit. Without one, the step fails. */
  onOverflow?(overflow: Overflow, prompt: Prompt): T | undefined;
  /** The model is stopped after this much text. A reply that was cut off is then recorded like any other. */
  maxChars?: number;
}

/** One task's use of a model. Once the fallback has taken over, it keeps the task. */
export class Model {
  readonly #task: TaskContext;
  readonly #options: CallOptions;
  readonly #models: ResolvedModel[];
  #hasFallenBack = false;
  #lastInstructions?: string;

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

  /** That of the model which the next call goes to. */
  get name(): string {
    return this.current.name;
  }

  /** The model that the next call goes to. */
  get current(): ResolvedModel {
    return this.#models[0] as ResolvedModel;
  }

  /** One step. What `record` makes of the reply is its result. */
  call<T>(call: Call<T>, record: (reply: ModelReply, step: Step) => T): Promise<T> {
    return this.step(call, (model, step) => this.#attempt(model, call, record, step));
  }

  /** Makes a step of `attempt`, with a model call's retries, errors and fallback. */
  async step<T>(call: CallIdentity, attempt: (model: LanguageModelV4, step: Step) => Promise<T>): Promise<T> {
    const [model, fallback] = this.#models as [ResolvedModel, ResolvedModel?];
    const { timeoutMs } = this.#options;
    const policy = new RetryPolicy(this.#options.retries, fallback !== undefined);
    const { name, id, input, wording, before } = call;
    const kernel = kernelOf(this.#task);
    const work = async (step: Step) => {
      policy.requireAttemptLeft(step, model.id);
      try {
        const opened = await model.open();
        step.annotate({ "gen_ai.provider.name": opened.provider, "gen_ai.request.model": opened.modelId });
        return await attempt(opened, step);
      } catch (error) {
        if (isControlFlow(error) || step.signal.aborted) throw error;
        const failure = policy.apply(step, modelFailure(model, error));
        if (failure.retryable && step.attempt <= policy.retries) {
          this.#task.progress("The model is not available. Waiting to try again.");
        }
        throw failure;
      }
    };
    try {
      return await kernel.step(name, work, {
        kind: "model",
        spendsTokens: false,
        retries: policy.retries,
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
      return this.step(call, attempt);
    }
  }

  async #attempt<T>(
    model: LanguageModelV4,
    call: Call<T>,
    record: (reply: ModelReply, step: Step) => T,
    step: Step,
  ): Promise<T> {
    const prompt = await call.prompt(step);
    step.annotate({ [STEP_INPUT]: tracedPrompt(prompt, this.#lastInstructions) });
    const recover = (overflow: Overflow | undefined, otherwise: () => T): T => {
      const result = overflow && call.onOverflow?.(overflow, prompt);
      if (result === undefined) return otherwise();
      step.annotate({ "flotilla.overflow": true });
      return result;
    };
    let reader: ReplyReader;
    try {
      reader = await this.#ask(model, prompt, call, step);
    } catch (error) {
      const isOurs = isControlFlow(error) || error instanceof FlotillaError;
      return recover(isOurs ? undefined : overflowInError(error, prompt.messages), () => {
        throw error;
      });
    }
    const { reply } = reader;
    const hasEnough = textOf(reply).length > (call.maxChars ?? Infinity) / 2;
    const maxOutputTokens = this.#options.settings?.maxOutputTokens;
    return recover(hasEnough ? undefined : overflowInReply(reader, prompt.messages, maxOutputTokens), () => {
      const isCutOff = reply.finish === "length" || reply.finish === "content-filter";
      if (isCutOff && call.maxChars === undefined) throw cutOff(model, reply);
      this.#lastInstructions = prompt.instructions;
      return record(reply, step);
    });
  }

  async #ask(model: LanguageModelV4, prompt: Prompt, call: Call<unknown>, step: Step) {
    const { artifactId, maxChars = Infinity } = call;
    const { settings } = this.#options;
    const meter = await CallMeter.open(step, prompt, settings?.maxOutputTokens);
    const { stream, isPlain } = await meter.send(() => sendPrompt(model, prompt, settings, step));
    const reader = new ReplyReader(isPlain, (tokens) => meter.advance(tokens));
    let chars = 0;
    const hasRoom = (text: string) => {
      chars += text.length;
      return chars <= maxChars;
    };
    if (artifactId) await streamToArtifact(this.#task, artifactId, (onText) => reader.read(stream, onText));
    else await reader.read(stream, hasRoom);
    if (reader.dropUnopenedReasoning() && artifactId) {
      await this.#task.stream([textOf(reader.reply)], { id: artifactId });
    }
    meter.settle(reader.usage, reader.estimatedTokens, reader.reply.finish);
    return reader;
  }
}

function cutOff(model: LanguageModelV4, reply: ModelReply): FlotillaError {
  const [cause, next] =
    reply.finish === "length"
      ? [
          "its limit on output",
          "Ask for less, or raise settings.maxOutputTokens or the server's context window.",
        ]
      : ["its provider's content filter", "Reword the request."];
  const message = `The model ${model.modelId} was stopped by ${cause} after ${textOf(reply).length} characters.`;
  return new FlotillaError("model_cut_off", message, next);
}

// Each model is its own fallback here, or MODEL_FALLBACK would hide the failure of MODEL.
defineModelCheck(async (task) => {
  const messages = [{ role: "user" as const, content: [{ type: "text" as const, text: "Answer with OK." }] }];
  for (const name of ["MODEL", "MODEL_FALLBACK"]) {
    const model = setting(task.env, name);
    if (!model) continue;
    const call = { name, prompt: () => ({ messages }) };
    await new Model(task, { model, fallback: model, retries: 0 }).call(call, textOf);
  }
});
