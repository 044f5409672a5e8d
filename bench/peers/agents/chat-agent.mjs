// The tool loop as Cloudflare's chat agent, as its README has it: one object for each conversation. It checks no key.
import { AIChatAgent } from "@cloudflare/ai-chat";
import { routeAgentRequest } from "agents";
import { convertToModelMessages } from "ai";
import { answer } from "./stream-text.mjs";

export class Tasks extends AIChatAgent {
  async onChatMessage() {
    const messages = await convertToModelMessages(this.messages);
    return answer(this.env.MODEL_BASE_URL, { messages }).toUIMessageStreamResponse();
  }
}

export default { fetch: (request, env) => routeAgentRequest(request, env) };
