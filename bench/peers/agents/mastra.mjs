// The tool loop as a Mastra agent without memory, on Node. It checks no key and stores nothing.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import * as z from "zod";
import { listenForParent } from "../../child.ts";
import { INSTRUCTIONS, lookUp, TOOL } from "../../model/script.ts";

const provider = createOpenAICompatible({
  name: "mock",
  baseURL: process.env.MODEL_BASE_URL,
  includeUsage: true,
});
const tool = createTool({
  id: TOOL.name,
  description: TOOL.description,
  inputSchema: z.object({ order: z.string() }),
  execute: async (input) => lookUp(input),
});
const agent = new Agent({
  id: "clerk",
  name: "clerk",
  instructions: INSTRUCTIONS,
  model: provider("mock"),
  tools: { [TOOL.name]: tool },
});

listenForParent(
  createServer(async (request, response) => {
    const { prompt } = await json(request);
    const { textStream } = await agent.stream(prompt, { maxSteps: 10 });
    for await (const text of textStream) response.write(text);
    response.end();
  }),
);
