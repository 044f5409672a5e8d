import type { LanguageModelV4FunctionTool, LanguageModelV4ToolResultPart } from "@ai-sdk/provider";
import { describeFailure, FlotillaError, invalidDefinition, toFailure } from "../../base/core/errors.ts";
import { Content, parts, type Sendable, toParts } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import type { Arguments } from "../../protocols/mcp/tool.ts";
import { type Message, userMessage } from "./messages.ts";
import { ruleAsks, type ToolCall, type ToolPolicy, type ToolResult } from "./policy.ts";
import type { ModelReply } from "./reply.ts";
import { readResult, type Shown, show } from "./results.ts";
import { toolName } from "./schemas.ts";
import type { OfferedTool } from "./tool.ts";

/** The tools of one loop in one task, and the rules for calling them. */
export class Toolbox {
  readonly #task: TaskContext;
  readonly #policy: ToolPolicy;
  readonly #tools = new Map<string, OfferedTool>();

  constructor(task: TaskContext, policy: ToolPolicy) {
    this.#task = task;
    this.#policy = policy;
  }

  get isEmpty(): boolean {
    return this.#tools.size === 0;
  }

  /** Whether the model can follow a reference to stored text. */
  get canRead(): boolean {
    return this.#tools.has(readResult.id);
  }

  /** Sorted, so that the prompt's prefix is the same whichever server answered first. */
  get definitions(): LanguageModelV4FunctionTool[] | undefined {
    if (this.isEmpty) return undefined;
    return [...this.#tools]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, { description, schema }]) => ({
        type: "function",
        name,
        description,
        inputSchema: schema,
      }));
  }

  /** Adds the tools that the policy allows, and says whether there were any. */
  offer(tools: OfferedTool[]): boolean {
    const { enabledTools } = this.#policy;
    return this.support(tools.filter(({ id }) => enabledTools?.some((entry) => covers(entry, id)) ?? true));
  }

  /** Adds tools that serve other tools or skills, which `enabledTools` need not list. */
  support(tools: OfferedTool[]): boolean {
    const { disabledTools = [] } = this.#policy;
    const isAllowed = ({ id }: OfferedTool) => !disabledTools.some((entry) => covers(entry, id));
    const allowed = tools.filter(isAllowed);
    if (allowed.length === 0) return false;
    for (const tool of [...allowed, readResult].filter(isAllowed)) this.#tools.set(toolName(tool.id), tool);
    return true;
  }

  /** A misspelt name would leave the real tool enabled, or unguarded. */
  checkNames(owner: string, tools: OfferedTool[]): void {
    const { disabledTools = [], approval = {} } = this.#policy;
    const guarded = Object.keys(approval).filter((id) => approval[id] !== false);
    for (const entry of [...disabledTools, ...guarded]) {
      if (!entry.startsWith(`${owner}/`) || entry.endsWith("/*") || tools.some(({ id }) => id === entry))
        continue;
      const names = tools.map(({ id }) => id).join(", ");
      throw invalidDefinition("modelLoop", `there is no tool "${entry}". There are: ${names}.`);
    }
  }

  /** Runs a reply's calls side by side, and gives the messages that answer it. */
  async answer({ content, malformed }: ModelReply): Promise<Message[]> {
    const calls = content.filter((part) => part.type === "tool-call");
    const names = calls.map(({ toolName: name }) => this.#tools.get(name)?.id ?? name);
    this.#task.progress(`Using ${[...new Set(names)].join(", ")}.`);
    const answers = await Promise.all(
      calls.map(async ({ toolCallId, toolName: name, input }) => {
        const { text, files, failed } = await this.#call(name, input as Arguments, malformed?.[toolCallId]);
        const output = { type: failed ? "error-text" : "text", value: text } as const;
        const part: LanguageModelV4ToolResultPart = {
          type: "tool-result",
          toolCallId,
          toolName: name,
          output,
        };
        return { part, files };
      }),
    );
    // Only some providers take a file inside a result, and all of them take one in a user message.
    const files = answers.flatMap((answer) => answer.files);
    return [
      { role: "tool", content: answers.map(({ part }) => part) },
      ...(files.length > 0
        ? [userMessage("[The files from those results. They are not from the user.]", ...files)]
        : []),
    ];
  }

  async #call(name: string, given: Arguments, malformed?: string): Promise<Shown & { failed?: boolean }> {
    const task = this.#task;
    const tool = this.#tools.get(name);
    if (!tool)
      return refusal(
        `There is no tool "${name}". There are: ${[...this.#tools.keys()].join(", ") || "none"}.`,
      );
    if (malformed) return refusal(`The arguments are not a JSON object that can be used: ${malformed}`);

    const { beforeTool } = this.#policy;
    const asked = { name: tool.id, input: given };
    const verdict =
      beforeTool &&
      (await task.step("beforeTool", (step) => beforeTool(structuredClone(asked), { task, step }), {
        input: asked,
        retries: 0,
      }));
    if (verdict?.deny !== undefined) return refusal(`The call was denied: ${verdict.deny}`);

    const call = { name: tool.id, input: verdict?.input ?? given };
    const result = await resultOf(async () => {
      const run = await tool.prepare(call.input, task);
      const needsApproval = this.#needsApproval(tool, call.input);
      if (needsApproval && !(await approve(task, call))) {
        throw new FlotillaError(
          "action_denied",
          "A person did not approve this call.",
          "Do not try it again.",
        );
      }
      return run({ repeatable: !needsApproval });
    });
    return this.report(call, result, tool.whole);
  }

  /** What the model is told of a call that has ended. */
  async report(call: ToolCall, result: ToolResult, whole?: boolean): Promise<Shown & { failed: boolean }> {
    const task = this.#task;
    const { afterTool } = this.#policy;
    const replacement =
      afterTool &&
      (await task.step(
        "afterTool",
        async (step) => {
          const value = await afterTool({ ...call, ...result }, { task, step });
          return value === undefined ? undefined : toParts(value);
        },
        { input: call, retries: 0 },
      ));
    const content = replacement
      ? new Content(replacement)
      : (result.result ?? parts(`Error ${result.error.code}: ${describeFailure(result.error)}`));
    return {
      ...(await show(task, content, whole ? Infinity : undefined)),
      failed: result.error !== undefined,
    };
  }

  #needsApproval({ id, schema, destructive = false }: OfferedTool, input: Arguments): boolean {
    const rules = Object.entries(this.#policy.approval ?? {});
    const [, rule = destructive] =
      rules.find(([entry]) => entry === id) ?? rules.find(([entry]) => covers(entry, id)) ?? [];
    return typeof rule === "function" ? ruleAsks(rule, input, schema) : rule;
  }
}

/** A step's failure becomes a result. Anything else, such as a task being rejected, passes through. */
export async function resultOf(work: () => Promise<Sendable | undefined>): Promise<ToolResult> {
  try {
    const value = await work();
    return { result: value === undefined ? parts() : parts(value) };
  } catch (error) {
    if (!(error instanceof FlotillaError)) throw error;
    return { error: toFailure(error) };
  }
}

function covers(entry: string, id: string): boolean {
  return entry.endsWith("/*") ? id.startsWith(entry.slice(0, -1)) : entry === id;
}

function approve(task: TaskContext, { name, input }: ToolCall): Promise<boolean> {
  return task.approve(`Run ${name} with ${JSON.stringify(input)}?`, { action: { name, arguments: input } });
}

function refusal(message: string): Shown & { failed: boolean } {
  return { text: message, files: [], failed: true };
}
