// What `thinker` does, on the AI SDK alone: no key, no protocol and no storage.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { stepCountIs, streamText, tool } from "ai";
import * as z from "zod";

const tools = {
  double: tool({
    description: "Doubles.",
    inputSchema: z.object({ n: z.number() }),
    execute: ({ n }) => n * 2,
  }),
};

export default {
  async fetch(request: Request, env: { MODEL_BASE_URL: string }) {
    const model = createOpenAICompatible({ name: "mock", baseURL: env.MODEL_BASE_URL })("mock");
    const { prompt } = await request.json<{ prompt: string }>();
    const result = streamText({
      model,
      instructions: "Answer briefly.",
      prompt,
      tools,
      stopWhen: stepCountIs(250),
    });
    return new Response(result.textStream.pipeThrough(new TextEncoderStream()));
  },
};
