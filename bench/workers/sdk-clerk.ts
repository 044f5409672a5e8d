// What `clerk` does, as the AI SDK's own agent made durable: on the model that `MODEL` names, or else on an object of its own.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { type LanguageModel, ToolLoopAgent, tool } from "ai";
import { defineAgent } from "flotilla";
import { durableModel, durableTools } from "flotilla/model";
import * as z from "zod";
import { INSTRUCTIONS, lookUp, TOOL } from "../model/script.ts";

const inputSchema = z.object({ order: z.string() });
const tools = { [TOOL.name]: tool({ description: TOOL.description, inputSchema, execute: lookUp }) };

let model: LanguageModel | undefined;

const agent = defineAgent({
  name: "clerk",
  description: "Looks orders up, and answers.",
  dailyBudget: { tokens: 1e10 },
  async run(task) {
    const baseURL = String(task.env.MODEL_BASE_URL);
    model ??= createOpenAICompatible({ name: "mock", baseURL, includeUsage: true })("mock");
    const clerk = new ToolLoopAgent({
      instructions: INSTRUCTIONS,
      model: durableModel(task, { model: task.env.MODEL ? undefined : model, stream: true }),
      tools: durableTools(task, tools),
    });
    await clerk.generate({ prompt: task.text });
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
