import assert from "node:assert/strict";
import { http, resultOf, sseData } from "./http.ts";

export const VERSIONS = ["2026-07-28", "2025-11-25"] as const;

/** Calls a tool on a stateless endpoint, and checks its first block of text. */
export function toolCaller(url: string, key: string, version: (typeof VERSIONS)[number]) {
  const modern = {
    "io.modelcontextprotocol/protocolVersion": version,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": { name: "bench", version: "1.0.0" },
  };
  return async (name: string, args: object, expected: string): Promise<void> => {
    const headers = {
      authorization: `Bearer ${key}`,
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": version,
      "mcp-method": "tools/call",
      "mcp-name": name,
    };
    const params = { name, arguments: args, _meta: version === "2026-07-28" ? modern : undefined };
    const { text } = await http(url, headers, { jsonrpc: "2.0", id: 1, method: "tools/call", params });
    const result = resultOf<{ content: { text?: string }[]; isError?: boolean }>(
      sseData(text).at(-1) ?? text,
    );
    assert.equal(result.content[0]?.text, expected);
    assert(!result.isError);
  };
}
