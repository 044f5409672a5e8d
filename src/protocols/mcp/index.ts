export { defineToolServer, type ToolServer } from "./define.ts";
export { mcpResult } from "./results.ts";
export {
  type Call,
  type Completer,
  type HostedTool,
  hostedTool as tool,
  type Prompt,
  prompt,
  type Resource,
  type ToolCall,
  type ToolServerDefinition,
} from "./types.ts";
