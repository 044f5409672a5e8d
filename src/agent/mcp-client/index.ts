export { mcpServer } from "./server.ts";
export { signInPage } from "./sign-in-page.ts";
export type {
  CallOptions,
  McpServer,
  McpTool,
  OAuthOptions,
  RemoteServerOptions,
  ServerOptions,
} from "./types.ts";
