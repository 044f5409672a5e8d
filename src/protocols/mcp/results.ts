import type { CallToolResult, ContentBlock, StandardSchemaV1 } from "@modelcontextprotocol/server";
import { describeFailure, type Failure } from "../../base/core/errors.ts";
import { toJson } from "../../base/core/json.ts";
import { Content, mediaTypeOf, toParts } from "../../base/protocol/content.ts";
import type { Part } from "../../base/protocol/types.ts";
import { checkResult } from "./tool.ts";
import { FAILURE } from "./wire.ts";

const verbatim = new WeakSet<object>();

/** Marks a result that is already in MCP's shape, so that it is sent as it is. */
export function mcpResult(result: CallToolResult): CallToolResult {
  verbatim.add(result);
  return result;
}

export function textBlock(text: string): ContentBlock {
  return { type: "text", text };
}

/** `uri` names a file that MCP can only carry as an embedded resource. */
export function toBlock(
  part: Part,
  uri = `file:///${encodeURIComponent(part.filename ?? "file")}`,
): ContentBlock {
  const mimeType = mediaTypeOf(part);
  if (part.url !== undefined) {
    return { type: "resource_link", uri: part.url, name: part.filename ?? part.url, mimeType };
  }
  if (part.raw === undefined) return textBlock(part.text ?? JSON.stringify(part.data ?? null));
  if (mimeType.startsWith("image/")) return { type: "image", data: part.raw, mimeType };
  if (mimeType.startsWith("audio/")) return { type: "audio", data: part.raw, mimeType };
  return { type: "resource", resource: { uri, mimeType, blob: part.raw } };
}

/** What a handler returned, in MCP's shape. Fields that `output` does not declare are dropped. */
export async function toToolResult(value: unknown, output?: StandardSchemaV1): Promise<CallToolResult> {
  if (verbatim.has(value as object)) {
    const result = value as CallToolResult;
    if (!output || result.isError) return result;
    return { ...result, structuredContent: await checkResult(result.structuredContent, output) };
  }
  if (output) return structured(await checkResult(value, output));
  if (value === undefined) return { content: [] };
  if (typeof value === "string") return { content: [textBlock(value)] };
  if (value instanceof Content || value instanceof Uint8Array || value instanceof ArrayBuffer) {
    return { content: toParts(value).map((part) => toBlock(part)) };
  }
  return structured(value);
}

function structured(value: unknown): CallToolResult {
  const structuredContent = toJson(value, "The tool ran, but its result");
  return { content: [textBlock(JSON.stringify(structuredContent))], structuredContent };
}

export function toToolError(failure: Failure): CallToolResult {
  return { isError: true, content: [textBlock(describeFailure(failure))], _meta: { [FAILURE]: failure } };
}
