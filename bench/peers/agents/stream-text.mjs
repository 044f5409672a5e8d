import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { stepCountIs, streamText, tool } from "ai";
import * as z from "zod";
import { INSTRUCTIONS, lookUp, TOOL } from "../../model/script.ts";

const inputSchema = z.object({ order: z.string() });
const tools = { [TOOL.name]: tool({ description: TOOL.description, inputSchema, execute: lookUp }) };

let model;

/** `request` has the `prompt` or the `messages`. */
export function answer(baseURL, request) {
  model ??= createOpenAICompatible({ name: "mock", baseURL, includeUsage: true })("mock");
  return streamText({ model, instructions: INSTRUCTIONS, tools, stopWhen: stepCountIs(10), ...request });
}
