import * as z from "zod/mini";
import { invalidDefinition } from "../../base/core/errors.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import type { McpServer } from "../mcp-client/index.ts";
import type { Skills } from "../skills/index.ts";
import { askUser, TASK_TOOLS } from "./agent-tools.ts";
import type { CallOptions } from "./call.ts";
import type { OutputOptions } from "./output.ts";
import { readResult } from "./results.ts";
import { SKILL_TOOLS } from "./skill-tools.ts";
import type { LocalTool } from "./tool.ts";
import type { ToolPolicy } from "./toolbox.ts";

export interface LoopOptions<Output> extends CallOptions, OutputOptions<Output>, ToolPolicy {
  /** Providers cache a prompt by its beginning, so keep what changes out of these. */
  instructions: string | ((task: TaskContext) => string | Promise<string>);
  tools?: Record<string, LocalTool>;
  mcp?: McpServer[];
  skills?: Skills;
  /** The agents to offer as tools. By default, all that this one can delegate to. */
  delegates?: string[];
  /** Lets the model pause the task with a question for the caller. */
  askUser?: boolean;
  /** Model calls for one request, summaries and waits aside; 10 by default. */
  maxTurns?: number;
  /** The size of history past which its older part is summarized; 60,000 by default. */
  maxHistoryTokens?: number;
}

const BUILT_IN = [...SKILL_TOOLS, ...TASK_TOOLS, askUser.id, readResult.id];

const is = (what: string, test: (value: unknown) => boolean) => z.custom(test, `must be ${what}`);
const maybe = (what: string, test: (value: unknown) => boolean) => z.optional(is(what, test));
const isFunction = (value: unknown) => typeof value === "function";
const isObject = (value: unknown) => typeof value === "object" && value !== null && !Array.isArray(value);
const atLeast = (least: number) =>
  maybe(`a whole number of at least ${least}`, (value) => Number.isInteger(value) && Number(value) >= least);
const names = maybe("a list of names", (value) => z.array(z.string()).safeParse(value).success);
const model = maybe(
  '"provider/model", an AI SDK model or a function',
  (value) => typeof value === "string" || isFunction(value) || isFunction(Object(value).doStream),
);

const shape = z.strictObject(
  {
    instructions: is("text or a function", (value) => typeof value === "string" || isFunction(value)),
    model,
    fallback: model,
    settings: maybe("an object", isObject),
    retries: atLeast(0),
    timeoutMs: atLeast(1),
    output: maybe("a zod schema", (value) => "_zod" in Object(value)),
    repairs: atLeast(0),
    tools: maybe("an object of tools by name", isObject),
    mcp: maybe("a list of mcpServer() values", (value) => Array.isArray(value) && value.every(isObject)),
    skills: maybe("what defineSkills() returns", (value) => isFunction(Object(value).load)),
    delegates: names,
    askUser: maybe("true or false", (value) => typeof value === "boolean"),
    maxTurns: atLeast(1),
    maxHistoryTokens: atLeast(500),
    enabledTools: names,
    disabledTools: names,
    approval: maybe("an object of rules by tool name", isObject),
    beforeTool: maybe("a function", isFunction),
    afterTool: maybe("a function", isFunction),
  } satisfies Record<keyof LoopOptions<unknown>, unknown>,
  { error: (issue) => (issue.code === "unrecognized_keys" ? `there is no option ${issue.keys}` : undefined) },
);

export function checkOptions<Output>(options: LoopOptions<Output>): void {
  const [issue] = shape.safeParse(options).error?.issues ?? [];
  if (issue) throw invalid(`${issue.path.length > 0 ? `\`${issue.path.join(".")}\` ` : ""}${issue.message}.`);
  if (options.enabledTools && options.disabledTools) {
    throw invalid("give `enabledTools` or `disabledTools`, not both.");
  }
  const local = Object.keys(options.tools ?? {});
  const taken = local.find((name) => BUILT_IN.includes(name));
  if (taken) throw invalid(`the tool name "${taken}" is taken by a built-in tool.`);
  const twice = options.mcp?.find(({ name }, index, all) => all.findIndex((s) => s.name === name) < index);
  if (twice) throw invalid(`two MCP servers are named "${twice.name}".`);
  const unknown = namedTools(options).find(
    (id) => !id.includes("/") && ![...local, ...BUILT_IN].includes(id),
  );
  if (unknown)
    throw invalid(`there is no tool "${unknown}". Name others' tools as server/tool or agent/skill.`);
}

export function namedTools({ enabledTools = [], disabledTools = [], approval = {} }: ToolPolicy): string[] {
  return [...enabledTools, ...disabledTools, ...Object.keys(approval)];
}

export function invalid(problem: string) {
  return invalidDefinition("modelLoop", problem);
}
