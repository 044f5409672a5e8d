import type { Client, StreamableHTTPClientTransportOptions } from "@modelcontextprotocol/client";

/** Lends `use` the official client, which is loaded only now because most tests need none. */
export async function withMcpClient<T>(
  url: string,
  options: StreamableHTTPClientTransportOptions,
  use: (client: Client) => Promise<T>,
): Promise<T> {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const client = new Client({ name: "flotilla", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), options));
  return use(client).finally(() => client.close());
}
