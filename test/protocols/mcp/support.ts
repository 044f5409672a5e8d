import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const INFO = { name: "test", version: "1.0.0" };
const withKey = (key) => ({ requestInit: { headers: key ? { authorization: `Bearer ${key}` } : {} } });

/** The SDK's v2 client, on 2026-07-28. */
export async function modernClient(url, key, capabilities = {}, transportOptions = {}) {
  const client = new Client(INFO, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } });
  await client.connect(
    new StreamableHTTPClientTransport(new URL(url), { ...withKey(key), ...transportOptions }),
  );
  return client;
}

/** The SDK's v1 client, on 2025-11-25. */
export async function legacyClient(url, key, capabilities = {}) {
  const client = new LegacyClient(INFO, { capabilities });
  await client.connect(new LegacyTransport(new URL(url), withKey(key)));
  return client;
}

export const CLIENTS = [
  ["2026", modernClient],
  ["2025", legacyClient],
];

/** A 2026-07-28 request, for `fetch`. */
export function mcpRequest(method, params = {}, { key, headers, capabilities = {} } = {}) {
  const name = params.name ?? params.uri ?? params.taskId;
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": capabilities,
    "io.modelcontextprotocol/clientInfo": INFO,
    ...params._meta,
  };
  return {
    method: "POST",
    headers: {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": method,
      ...(name && { "mcp-name": name }),
      ...withKey(key).requestInit.headers,
      ...headers,
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } }),
  };
}

/** The JSON-RPC answer in a response, whether it came as JSON or as a stream's last event. */
export async function answerOf(response) {
  const text = await response.text();
  if (!response.headers.get("content-type")?.includes("event-stream")) return JSON.parse(text);
  return JSON.parse([...text.matchAll(/^data: (.*)$/gm)].at(-1)[1]);
}

export const textIn = (result) => result.content.flatMap((block) => block.text ?? []).join("\n");
