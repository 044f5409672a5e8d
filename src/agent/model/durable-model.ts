// A model for another framework's loop. Each call is a step, and the framework sees a reply only once it is
// recorded: so it starts no tool for a reply that then breaks off, and a replay gives it exactly the same.

import { Buffer } from "node:buffer";
import type {
  LanguageModelV4,
  LanguageModelV4CallOptions,
  LanguageModelV4GenerateResult,
} from "@ai-sdk/provider";
import { simulateStreamingMiddleware, wrapLanguageModel } from "ai";
import { checkDefinition, flag, optionalFields, whole, word } from "../../base/core/definitions.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { STEP_INPUT } from "../../base/protocol/spans.ts";
import type { Step, TaskContext } from "../../kernel/run/types.ts";
import { wordingOf } from "../../kernel/tasks/ids.ts";
import { type CallIdentity, type CallOptions, Model } from "./call.ts";
import { BYTES_PER_TOKEN } from "./messages.ts";
import { CallMeter } from "./meter.ts";
import { nextArtifactId } from "./output.ts";
import { modelChoice } from "./providers.ts";
import type { Prompt } from "./request.ts";
import { asJson } from "./sdk-tool.ts";
import { StreamCollector } from "./stream-collector.ts";
import { streamToArtifact, type TextListener } from "./text-stream.ts";
import { tracedPrompt } from "./traced-prompt.ts";

export interface DurableModelOptions extends Omit<CallOptions, "settings"> {
  /** The steps' name in traces. */
  name?: string;
  /** Also sends the model's text to the caller as it comes, as an artifact that each later turn replaces. */
  stream?: boolean;
}

type Result = LanguageModelV4GenerateResult;

/** An AI SDK model whose calls are steps of `task`. It is `options.model`, or the one that `MODEL` names. */
export function durableModel(task: TaskContext, options: DurableModelOptions = {}): LanguageModelV4 {
  const shape = optionalFields({
    model: modelChoice,
    fallback: modelChoice,
    retries: whole(0),
    timeoutMs: whole(1),
    name: word,
    stream: flag,
  });
  checkDefinition("durableModel", shape, options);
  const model = new Model(task, options);
  const artifactId = options.stream ? nextArtifactId(task) : undefined;
  let lastInstructions: string | undefined;

  const call = async (request: LanguageModelV4CallOptions, streams: boolean): Promise<Result> => {
    const prompt = promptOf(request);
    const recorded = await model.step(identityOf(options.name ?? "model", prompt), async (opened, step) => {
      step.annotate({ [STEP_INPUT]: tracedPrompt(prompt, lastInstructions) });
      const result = await ask(task, opened, request, step, { prompt, streams, artifactId }).catch(
        (error) => {
          throw request.abortSignal?.aborted ? aborted(opened) : error;
        },
      );
      lastInstructions = prompt.instructions;
      return toRecord(result);
    });
    return fromRecord(recorded);
  };

  const { name, id, open } = model.current;
  const calling = (streams: boolean): LanguageModelV4 => ({
    specificationVersion: "v4",
    provider: name.slice(0, -id.length - 1),
    modelId: id,
    get supportedUrls() {
      return open().then((opened) => opened.supportedUrls);
    },
    doGenerate: (request) => call(request, streams),
    doStream: (request) =>
      wrapLanguageModel({ model: calling(true), middleware: simulateStreamingMiddleware() }).doStream(
        request,
      ),
  });
  return calling(artifactId !== undefined);
}

async function ask(
  task: TaskContext,
  model: LanguageModelV4,
  given: LanguageModelV4CallOptions,
  step: Step,
  { prompt, streams, artifactId }: { prompt: Prompt; streams: boolean; artifactId?: string },
): Promise<Result> {
  const request = { ...given, abortSignal: AbortSignal.any([step.signal, given.abortSignal ?? []].flat()) };
  const meter = await CallMeter.open(step, prompt, request.maxOutputTokens);
  const collect = async () => {
    const { stream } = await meter.send(() => model.doStream(request));
    const collector = new StreamCollector();
    const read = (onText?: TextListener) => collector.read(stream, (tokens) => meter.advance(tokens), onText);
    await (artifactId ? streamToArtifact(task, artifactId, read) : read());
    return collector.result;
  };
  const result = await (streams ? collect() : meter.send(() => model.doGenerate(request)));
  const said = result.content.map((part) => ("text" in part ? part.text : "input" in part ? part.input : ""));
  meter.settle(
    result.usage,
    Math.ceil(Buffer.byteLength(said.join("")) / BYTES_PER_TOKEN),
    result.finishReason.unified,
  );
  return result;
}

function promptOf({ prompt, tools }: LanguageModelV4CallOptions): Prompt {
  return {
    instructions: prompt.flatMap(({ role, content }) => (role === "system" ? content : [])).join("\n\n"),
    messages: prompt.filter((message) => message.role !== "system"),
    tools: tools?.filter((tool) => tool.type === "function"),
  };
}

/**
 * A call is known by the user's last message, whose wording may change, and by the tool calls that it follows.
 * Instructions, tools and older history are left out: they often hold the date, or come from a store that moves on.
 */
function identityOf(name: string, { messages }: Prompt): CallIdentity {
  const at = messages.findLastIndex(({ role }) => role === "user");
  const text = messages[at]?.content.map((part) => (part.type === "text" ? part.text : "")).join("\n") ?? "";
  const turn = messages.slice(at + 1).findLast(({ role }) => role === "assistant");
  const follows = turn?.content.flatMap((part) => (part.type === "tool-call" ? part.toolCallId : []));
  return { name, input: [text, follows], wording: wordingOf(["model", name, follows], text) };
}

/** Without the request and the raw response, which would store the whole history again for every turn. */
function toRecord({ request: _, response, content, ...result }: Result) {
  const { id, modelId, timestamp } = response ?? {};
  return {
    ...result,
    response: { id, modelId, timestamp },
    // A trace shows `input`, and can mask its fields only as data. `json` is what the model wrote.
    content: content.map((part) =>
      part.type === "tool-call" ? { ...part, input: parsed(part.input), json: part.input } : part,
    ),
  };
}

function parsed(json: string): unknown {
  try {
    return asJson(JSON.parse(json));
  } catch {
    return json;
  }
}

/** The log holds dates and URLs as text. It is copied, since a framework may change what it is given. */
function fromRecord(recorded: ReturnType<typeof toRecord>): Result {
  const { response, content, ...result } = structuredClone(recorded);
  return {
    ...result,
    response: { ...response, timestamp: response.timestamp ? new Date(response.timestamp) : undefined },
    content: content.map((part) => {
      if (part.type === "tool-call") {
        const { json, ...call } = part;
        return { ...call, input: json };
      }
      const isFile = part.type === "file" || part.type === "reasoning-file";
      if (isFile && part.data.type === "url") part.data.url = new URL(part.data.url);
      return part;
    }),
  };
}

function aborted({ modelId }: LanguageModelV4): FlotillaError {
  const message = `The call to the model ${modelId} was aborted by the code that made it.`;
  return new FlotillaError("model_failed", message, "Raise that code's own time-out, or use timeoutMs.");
}
