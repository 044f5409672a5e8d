import type { Tool } from "@modelcontextprotocol/client";
import { type Failure, FlotillaError } from "../../base/core/errors.ts";
import { Content } from "../../base/protocol/content.ts";
import type { Part } from "../../base/protocol/types.ts";
import { DEDUPLICATES, FAILURE, IDEMPOTENCY_KEY } from "../../protocols/mcp/wire.ts";
import { partsOfResult } from "./content.ts";
import { mismatch } from "./elicitation.ts";
import type { Link } from "./link.ts";
import { keepTools, serverMemo } from "./memo.ts";
import { request } from "./request.ts";
import { sendInRounds } from "./rounds.ts";
import type { McpTool } from "./types.ts";

/** For a server that gives its list no lifetime, and the longest that one may give it. */
const LIST_TTL_MS = 60_000;
const MAX_LIST_TTL_MS = 3_600_000;

function remembered(link: Link): Tool[] | undefined {
  const { tools } = serverMemo(link);
  return tools && tools.expiresAt > Date.now() ? tools.list : undefined;
}

async function fetchTools(link: Link): Promise<Tool[]> {
  const { tools, ttlMs } = await request(link, (client, options) => client.listTools(undefined, options));
  // Such a tool runs only through the experimental tasks of 2025-11-25, which no later version has.
  const list = tools.filter((tool) => tool.execution?.taskSupport !== "required");
  keepTools(serverMemo(link), list, Date.now() + Math.min(Number(ttlMs) || LIST_TTL_MS, MAX_LIST_TTL_MS));
  return list;
}

export async function listTools(link: Link): Promise<McpTool[]> {
  return (remembered(link) ?? (await fetchTools(link))).map(describe);
}

export async function findTool(link: Link, name: string): Promise<Tool> {
  const named = (tool: Tool) => tool.name === name;
  const known = remembered(link)?.find(named);
  if (known) return known;
  const list = await fetchTools(link);
  const tool = list.find(named);
  if (tool) return tool;
  const names = list.map((tool) => tool.name).join(", ");
  throw new FlotillaError(
    "tool_not_found",
    `The MCP server "${link.server.name}" has no tool named "${name}".`,
    `Use one of its tools: ${names.slice(0, 1000) || "it offers none"}.`,
  );
}

export function describe(tool: Tool): McpTool {
  const { name, title, description, inputSchema, outputSchema, annotations = {} } = tool;
  const readOnly = annotations.readOnlyHint === true;
  return {
    name,
    title: title ?? annotations.title,
    description,
    inputSchema,
    outputSchema,
    readOnly,
    destructive: !readOnly && annotations.destructiveHint === true,
    repeatable: readOnly || annotations.idempotentHint === true || tool._meta?.[DEDUPLICATES] === true,
  };
}

export async function callTool(link: Link, tool: Tool, args: object, trustHints = true): Promise<Part[]> {
  const { server, step } = link;
  const name = `${server.name}.${tool.name}`;
  const _meta = { [IDEMPOTENCY_KEY]: step.idempotencyKey, traceparent: step.context.traceparent };
  const repeatable = trustHints ? describe(tool).repeatable : tool._meta?.[DEDUPLICATES] === true;
  // The SDK would hold a question to the output schema too, so the result is checked below instead.
  const { outputSchema, ...toolDefinition } = tool;
  const result = await sendInRounds(
    link,
    (client, retry, options) =>
      client.callTool(
        { name: tool.name, arguments: { ...args }, _meta, ...retry },
        { ...options, toolDefinition },
      ),
    repeatable ? undefined : { name, arguments: args },
  );
  const parts = partsOfResult(result);
  if (result.isError) {
    const message = new Content(parts).text.slice(0, 10_000) || `${name} failed and did not say why.`;
    const retryable = repeatable && (result._meta?.[FAILURE] as Failure | undefined)?.retryable === true;
    throw new FlotillaError("tool_error", message, `Check what was asked of ${name}.`, { retryable });
  }
  link.rounded.check(result.structuredContent, `${name} ran, but its result`);
  const problem = outputSchema && mismatch(outputSchema, result.structuredContent ?? null);
  if (!problem) return parts;
  throw new FlotillaError(
    "mcp_error",
    `${name} ran, but its result does not fit its own output schema: ${problem}`,
    "Report this to whoever runs the server.",
  );
}
