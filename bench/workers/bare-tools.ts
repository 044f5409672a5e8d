// Five tools on the official packages alone, with no key. The schema is built once, not for each request.
import { McpServer } from "@modelcontextprotocol/server";
import { createMcpHandler } from "agents/mcp/server";
import * as z from "zod";

const listing = { description: "Adds two numbers.", inputSchema: z.object({ a: z.number(), b: z.number() }) };

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "bare", version: "1.0.0" });
  for (let index = 0; index < 5; index++) {
    server.registerTool(`add${index}`, listing, ({ a, b }) => ({
      content: [{ type: "text", text: String(a + b) }],
    }));
  }
  return server;
});

export default { fetch: (request, env, ctx) => handler(request, env, ctx) } satisfies ExportedHandler;
