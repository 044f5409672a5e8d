import {
  type CompleteRequestParams,
  type CompleteResult,
  type GetPromptRequestParams,
  type GetPromptResult,
  type InputRequiredResult,
  isInputRequiredResult,
  type ListPromptsResult,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import type { Shelf } from "./catalog.ts";
import { textBlock } from "./results.ts";
import { describeIssues } from "./schema.ts";
import type { Call } from "./types.ts";

/** MCP allows no more in one answer. */
const MAX_COMPLETIONS = 100;

export function invalidParams(message: string): ProtocolError {
  return new ProtocolError(ProtocolErrorCode.InvalidParams, message);
}

export function listPrompts({ prompts }: Shelf): ListPromptsResult {
  return {
    prompts: [...prompts].map(([name, { title, description, schema }]) => {
      const { properties = {}, required = [] } = schema as {
        properties?: Record<string, { description?: string }>;
        required?: string[];
      };
      const fields = Object.entries(properties).map(([name, { description }]) => ({
        name,
        description,
        required: required.includes(name),
      }));
      return { name, title, description, arguments: fields };
    }),
  };
}

export async function getPrompt(
  { prompts }: Shelf,
  { name, arguments: sent = {} }: GetPromptRequestParams,
  call: Call,
): Promise<GetPromptResult | InputRequiredResult> {
  const prompt = prompts.get(name);
  if (!prompt) throw invalidParams(`Prompt ${name} not found`);
  const input = (await prompt.input?.["~standard"].validate(sent)) ?? { value: sent, issues: undefined };
  if (input.issues)
    throw invalidParams(`Invalid arguments for prompt ${name}: ${describeIssues(input.issues)}`);
  const value = await prompt.get(input.value as never, call);
  if (isInputRequiredResult(value)) return value;
  return {
    description: prompt.description,
    messages: typeof value === "string" ? [{ role: "user", content: textBlock(value) }] : value,
  };
}

export async function complete(
  { prompts, resources }: Shelf,
  { ref, argument, context }: CompleteRequestParams,
  call: Call,
): Promise<CompleteResult> {
  const isPrompt = ref.type === "ref/prompt";
  const owner = isPrompt ? prompts.get(ref.name) : resources.values().find(({ uri }) => uri === ref.uri);
  if (!owner)
    throw invalidParams(isPrompt ? `Prompt ${ref.name} not found` : `Resource ${ref.uri} not found`);
  const completer = new Map(Object.entries(owner.complete ?? {})).get(argument.name);
  const values = (await completer?.(argument.value, call, context?.arguments ?? {})) ?? [];
  const total = values.length;
  return {
    completion: { values: values.slice(0, MAX_COMPLETIONS), total, hasMore: total > MAX_COMPLETIONS },
  };
}
