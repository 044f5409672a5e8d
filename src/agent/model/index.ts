export { type GenerateOptions, generate } from "./generate.ts";
export { type AnswerOptions, type ModelLoop, modelLoop } from "./loop.ts";
export type { LoopOptions } from "./options.ts";
export { coordinatorPrompt, type Role, specialistPrompt, validatorPrompt } from "./prompts.ts";
export { hasModel, type ModelChoice } from "./providers.ts";
export { type LocalTool, loopTool as tool, type ToolContext } from "./tool.ts";
export type { ToolCall } from "./toolbox.ts";
