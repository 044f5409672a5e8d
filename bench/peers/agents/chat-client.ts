// What `useAgentChat` sends to Cloudflare's chat agent, over its WebSocket.
import assert from "node:assert/strict";
import { on, once } from "node:events";

export async function openChat(url: string) {
  const socket = new WebSocket(`${url.replace(/^http/, "ws")}/agents/tasks/${crypto.randomUUID()}`);
  await once(socket, "open");
  return {
    /** Starts the conversation afresh, since the agent keeps only the messages that a request lists. */
    async ask(text: string, expected: string): Promise<void> {
      const id = crypto.randomUUID();
      const body = JSON.stringify({ messages: [{ id, role: "user", parts: [{ type: "text", text }] }] });
      const frames = on(socket, "message", { signal: AbortSignal.timeout(60_000) });
      socket.send(JSON.stringify({ type: "cf_agent_use_chat_request", id, init: { method: "POST", body } }));
      let answer = "";
      for await (const [{ data }] of frames) {
        const frame = JSON.parse(data);
        if (frame.type !== "cf_agent_use_chat_response" || frame.id !== id) continue;
        const chunk = JSON.parse(frame.body || "{}");
        if (chunk.type === "text-delta") answer += chunk.delta;
        if (frame.done) break;
      }
      assert.equal(answer, expected);
    },
    [Symbol.dispose]: () => socket.close(),
  };
}
