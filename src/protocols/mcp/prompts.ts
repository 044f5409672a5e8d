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
import { describeIssues } from "../../base/core/schema.ts";
import type { Prompts } from "./catalog.ts";
import { textBlock } from "./results.ts";
import type { Completer } from "./types.ts";

/** MCP allows no more in one answer. */
const MAX_COMPLETIONS = 100;

export function invalidParams(message: string): ProtocolError {
  return new ProtocolError(ProtocolErrorCode.InvalidParams, message);
}

export function listPrompts(prompts: Prompts<never>): ListPromptsResult {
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

export async function getPrompt<Context>(
  prompts: Prompts<Context>,
  { name, arguments: sent = {} }: GetPromptRequestParams,
  call: Context,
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

/** `owner` is the prompt or the resource template that the request refers to, if there is one. */
export async function complete<Context>(
  owner: { complete?: Record<string, Completer<Context>> } | undefined,
  { ref, argument, context }: CompleteRequestParams,
  call: Context,
): Promise<CompleteResult> {
  if (!owner)
    throw invalidParams(
      `${ref.type === "ref/prompt" ? `Prompt ${ref.name}` : `Resource ${ref.uri}`} not found`,
    );
  const completer = new Map(Object.entries(owner.complete ?? {})).get(argument.name);
  const values = (await completer?.(argument.value, call, context?.arguments ?? {})) ?? [];
  const total = values.length;
  return {
    completion: { values: values.slice(0, MAX_COMPLETIONS), total, hasMore: total > MAX_COMPLETIONS },
  };
}
