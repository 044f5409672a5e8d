// Slips of real servers that the SDK would refuse a whole result for.
import { isSpecType, type Result } from "@modelcontextprotocol/client";
import { logEvent } from "../../base/core/log.ts";

export function repaired(method: string | undefined, result: Result, modern: boolean): Result {
  // A result without a type counts as complete (SEP-2322).
  const typed = modern ? { resultType: "complete", ...result } : result;
  if (method !== "tools/list" || !Array.isArray(result.tools)) return typed;
  return { ...typed, tools: result.tools.map((tool) => repairedTool(tool, modern)).filter(isUsable) };
}

/** A schema that is a bare `anyOf` or `$ref` lacks the `type` that MCP requires at the top. */
function repairedTool(tool: { inputSchema?: object; outputSchema?: object } | null, modern: boolean) {
  const inputSchema = { type: "object", ...tool?.inputSchema };
  const outputSchema = tool?.outputSchema && { ...(!modern && { type: "object" }), ...tool.outputSchema };
  // The 2025 versions have no structured result but an object.
  const fits = modern || outputSchema?.type === "object";
  const fields = Object.entries({ ...tool, inputSchema, outputSchema: fits ? outputSchema : undefined });
  return Object.fromEntries(fields.filter(([, value]) => value !== null && value !== undefined));
}

function isUsable(tool: Record<string, unknown>): boolean {
  if (isSpecType.Tool(tool)) return true;
  logEvent("warn", "mcp_tool_invalid", { tool: tool.name });
  return false;
}
