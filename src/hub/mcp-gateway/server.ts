import { type CallToolRequestParams, Server, type ServerContext } from "@modelcontextprotocol/server";
import { asProtocolError, serveMcp, toMcpFailure } from "../../protocols/mcp/http.ts";
import { complete, getPrompt, invalidParams, listPrompts } from "../../protocols/mcp/prompts.ts";
import { toToolError } from "../../protocols/mcp/results.ts";
import { CACHE_HINTS } from "../../protocols/mcp/server.ts";
import { AgentCall, type CallResult, type GatewayRequest } from "./agent-call.ts";
import { agentNameOf, toolOf } from "./agent-tools.ts";
import { listResults, readResult, TEMPLATES } from "./artifacts.ts";
import type { FleetView } from "./fleet.ts";
import { SESSION_HEADER, sessionFor, takeResponses } from "./legacy-elicitation.ts";
import { skillPrompts } from "./skills.ts";
import { taskTools } from "./task-tools.ts";
import { serveTasks, TASKS_EXTENSION } from "./tasks-extension.ts";

const INSTRUCTIONS =
  "Each tool but the tasks__ ones is an agent, and a call starts a task. A result whose state is not " +
  "completed says what to do next. Only the user can approve an action.";

async function callTool(gateway: GatewayRequest, params: CallToolRequestParams, context: ServerContext) {
  const { fleet } = gateway;
  const { name, arguments: sent = {} } = params;
  const call = new AgentCall(gateway, context);
  const run = async (): Promise<CallResult | undefined> => {
    const tool = taskTools(fleet).get(name);
    if (tool) return (await call.resume()) ?? tool.run(call, sent);
    const agent = await fleet.find(agentNameOf(name));
    return agent && ((await call.resume()) ?? call.start(agent, sent));
  };
  const outcome = await run().catch((error) => toToolError(toMcpFailure(error)));
  if (!outcome) throw invalidParams(`Tool ${name} not found`);
  return outcome;
}

function serverFor(fleet: FleetView, request: Request, waitMs: number, modern: boolean): Server {
  const capabilities = { tools: {}, prompts: {}, resources: {}, completions: {} };
  const server = new Server(
    { name: "flotilla", version: "1.0.0" },
    {
      instructions: INSTRUCTIONS,
      capabilities: modern ? { ...capabilities, extensions: TASKS_EXTENSION } : capabilities,
      cacheHints: CACHE_HINTS,
    },
  );
  server.setRequestHandler("tools/list", async () => ({
    tools: [
      ...(await fleet.list()).map(toolOf),
      ...[...taskTools(fleet)].map(([name, { listing }]) => ({ name, ...listing })),
    ],
  }));
  server.setRequestHandler("tools/call", ({ params }, context) =>
    callTool({ fleet, server, request, waitMs }, params, context),
  );
  server.setRequestHandler("prompts/list", async () => listPrompts(await skillPrompts(fleet)));
  server.setRequestHandler("prompts/get", async ({ params }) =>
    getPrompt(await skillPrompts(fleet, params.name), params, undefined),
  );
  server.setRequestHandler("completion/complete", async ({ params }) => {
    if (params.ref.type !== "ref/prompt") return { completion: { values: [] } };
    return complete((await skillPrompts(fleet, params.ref.name)).get(params.ref.name), params, undefined);
  });
  server.setRequestHandler("resources/templates/list", () => TEMPLATES);
  server.setRequestHandler("resources/list", ({ params }) => listResults(fleet, params?.cursor));
  server.setRequestHandler("resources/read", ({ params }) =>
    readResult(fleet, params.uri).catch(asProtocolError),
  );
  if (modern) serveTasks(server, fleet);
  return server;
}

export async function serveAgents(fleet: FleetView, request: Request, waitMs: number): Promise<Response> {
  let session: string | undefined;
  const response = await serveMcp(request, async (messages, era) => {
    if (era === "legacy") {
      session = sessionFor(messages);
      await takeResponses(fleet, messages);
    }
    return serverFor(fleet, request, waitMs, era === "modern");
  });
  if (session) response.headers.set(SESSION_HEADER, session);
  return response;
}
