import { FlotillaError } from "../../base/core/errors.ts";
import { logEvent } from "../../base/core/log.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import type { McpServer, McpTool } from "../mcp-client/index.ts";
import { argumentsSchema } from "./schemas.ts";
import type { OfferedTool } from "./tool.ts";
import type { Toolbox } from "./toolbox.ts";

/** A missing binding or secret is a mistake to report, not an outage to work around. */
const DOWN = /^(mcp_(?!not_configured)|step_timeout)/;

/** Adds each server's tools to `toolbox`, and gives the servers that are down. */
export async function offerMcpTools(task: TaskContext, servers: readonly McpServer[], toolbox: Toolbox) {
  const down = await Promise.all(
    servers.map(async (server) => {
      const listed = await server.tools(task).catch((error) => {
        if (!(error instanceof FlotillaError && DOWN.test(error.code))) throw error;
        logEvent("warn", "mcp_server_skipped", { taskId: task.id, error: error.message });
      });
      if (!listed) return [server];
      const tools = listed.map((tool) => mcpTool(server, tool));
      toolbox.checkNames(server.name, tools);
      toolbox.offer(tools);
      return [];
    }),
  );
  return down.flat();
}

function mcpTool(
  server: McpServer,
  { name, title, description, inputSchema, destructive }: McpTool,
): OfferedTool {
  return {
    id: `${server.name}/${name}`,
    description: description || title || name,
    schema: argumentsSchema(inputSchema),
    destructive,
    prepare:
      async (input) =>
      ({ task, repeatable }) =>
        server.call(task, name, input, { repeatable }),
  };
}
