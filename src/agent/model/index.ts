export type { CallOptions } from "./call.ts";
export { type GenerateOptions, generate } from "./generate.ts";
export { type ModelLoop, modelLoop } from "./loop.ts";
export type { AnswerOptions, LoopOptions } from "./options.ts";
export type { OutputOptions } from "./output.ts";
export type { LoopCall, ToolCall, ToolPolicy, ToolResult } from "./policy.ts";
export { coordinatorPrompt, type Role, specialistPrompt, validatorPrompt } from "./prompts.ts";
export { hasModel, type ModelChoice, type ModelOptions } from "./providers.ts";
export { type LocalTool, loopTool as tool, type ToolContext } from "./tool.ts";
