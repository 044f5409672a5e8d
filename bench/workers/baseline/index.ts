// The official stack: the A2A SDK's request handler and a SQL task store in one `agents` Agent.
// It checks no key, deduplicates nothing and resumes nothing, all of which counts in its favour here.
import { A2A_VERSION_HEADER, AGENT_CARD_PATH, AgentCard, formatSSEEvent, SSE_HEADERS } from "@a2a-js/sdk";
import { DefaultRequestHandler, JsonRpcTransportHandler, ServerCallContext } from "@a2a-js/sdk/server";
import { Agent } from "agents";
import { executor } from "./executor.ts";
import { SqlTaskStore } from "./store.ts";

function card(url: string) {
  return {
    name: "baseline",
    description: "Echoes, streams and sleeps, on the official packages alone.",
    version: "1.0.0",
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "echo", name: "Echo", description: "Echoes the message.", tags: ["echo"] }],
  };
}

export class Tasks extends Agent {
  readonly #transport = new JsonRpcTransportHandler(
    new DefaultRequestHandler(
      AgentCard.fromJSON(card("/")),
      new SqlTaskStore(this.ctx.storage.sql),
      executor,
    ),
  );

  override async onRequest(request: Request): Promise<Response> {
    const requestedVersion = request.headers.get(A2A_VERSION_HEADER) ?? undefined;
    const answer = await this.#transport.handle(
      await request.text(),
      new ServerCallContext({ requestedVersion }),
    );
    if (!(Symbol.asyncIterator in answer)) return Response.json(answer);
    const encoder = new TextEncoder();
    const body = new ReadableStream({
      async pull(controller) {
        const { done, value } = await answer.next();
        if (done) controller.close();
        else controller.enqueue(encoder.encode(formatSSEEvent(value)));
      },
    });
    return new Response(body, { headers: SSE_HEADERS });
  }
}

export default {
  fetch(request: Request, env: { TASKS: DurableObjectNamespace }) {
    // Straight to the stub: `getAgentByName` would spend one more call on each request.
    if (request.method === "POST") return env.TASKS.getByName("main").fetch(request);
    const { origin, pathname } = new URL(request.url);
    return pathname === `/${AGENT_CARD_PATH}`
      ? Response.json(card(`${origin}/`))
      : new Response(null, { status: 404 });
  },
};
