export { defineToolServer, type ToolServer } from "./define.ts";
export { mcpResult } from "./results.ts";
export { type Call, prompt, type ToolCall, type ToolServerDefinition, tool } from "./types.ts";
