// MCP's content blocks as A2A parts, so that a tool's result can be passed on like any other content.
import type { CallToolResult, ContentBlock, ReadResourceResult } from "@modelcontextprotocol/client";
import type { Part } from "../../base/protocol/types.ts";

export function partOf(block: ContentBlock): Part {
  switch (block.type) {
    case "text":
      return { text: block.text };
    case "resource":
      return partOfResource(block.resource);
    case "resource_link":
      return { url: block.uri, filename: block.name, mediaType: block.mimeType };
    default:
      return { raw: block.data, mediaType: block.mimeType };
  }
}

export function partOfResource(resource: ReadResourceResult["contents"][number]): Part {
  const body = "text" in resource ? { text: resource.text } : { raw: resource.blob };
  return { ...body, mediaType: resource.mimeType, metadata: { uri: resource.uri } };
}

export function partsOfResult({ content, structuredContent }: CallToolResult): Part[] {
  return [...content.map(partOf), ...(structuredContent === undefined ? [] : [{ data: structuredContent }])];
}
