import * as z from "zod/mini";
import { FlotillaError, invalidDefinition } from "../../base/core/errors.ts";
import { type JsonSchema, type Schema, toJsonSchema, validate } from "../../base/core/schema.ts";
import type { Sendable } from "../../base/protocol/content.ts";
import { Content, toParts } from "../../base/protocol/content.ts";
import type { Step, TaskContext } from "../../kernel/run/types.ts";
import {
  type Arguments,
  checkResult,
  type DefineTool,
  type Tool,
  type ToolEnvironment,
  tool,
} from "../../protocols/mcp/tool.ts";
import { argumentsSchema } from "./schemas.ts";

/** What a hook is given. A local tool is given these too. */
export interface ToolContext {
  task: TaskContext;
  step: Step;
}

/** A function that a model may call. Each call is one step. */
export type LocalTool<Input = never> = Tool<ToolContext & ToolEnvironment, Input>;

export const loopTool = tool as DefineTool<ToolContext & ToolEnvironment>;

/** A tool of any kind, as the loop sees it. */
export interface OfferedTool {
  /** What options and hooks call it: `name`, `server/tool` or `agent/skill`. */
  id: string;
  description: string;
  schema: JsonSchema;
  destructive?: boolean;
  /** Its result is shown whole, however long. */
  whole?: boolean;
  /** Checks the arguments, so that nobody is asked to approve a call that cannot run, and gives the call. */
  prepare(
    input: Arguments,
    task: TaskContext,
  ): Promise<(how: Repeatability) => Promise<Sendable | undefined>>;
}

/** `repeatable` is false for a call that a person has approved: they approved it once. */
export type Repeatability = { repeatable: boolean };

const argumentsSchemas = new WeakMap<Schema, JsonSchema>();

/** A tool whose `call` takes its own steps. */
export function checkedTool<Input>(
  { input: schema, ...about }: Omit<OfferedTool, "schema" | "prepare"> & { input: Schema<unknown, Input> },
  call: (
    input: Input,
    task: TaskContext,
    raw: Arguments,
    how: Repeatability,
  ) => Promise<Sendable | undefined>,
): OfferedTool {
  const json = argumentsSchemas.get(schema) ?? argumentsSchema(toJsonSchema(schema, "input", "any"));
  argumentsSchemas.set(schema, json);
  return {
    ...about,
    schema: json,
    async prepare(raw, task) {
      const input = await checkArguments(schema, raw);
      return (how) => call(input, task, raw, how);
    },
  };
}

export async function checkArguments<T>(schema: Schema<unknown, T>, raw: Arguments): Promise<T> {
  const result = await validate(schema, raw);
  if (result.problems === undefined) return result.value;
  throw invalidArguments(`The arguments are wrong: ${result.problems}.`);
}

export function invalidArguments(message: string): FlotillaError {
  return new FlotillaError("invalid_params", message, "Correct the call.");
}

export const NO_INPUT = z.object({});

export function localTool(id: string, local: LocalTool): OfferedTool {
  const { description, input: schema = NO_INPUT, output, retries = 0, timeoutMs } = local;
  const destructive = local.destructive ?? local.annotations?.destructiveHint;
  if (toJsonSchema(schema, "input", "any").type !== "object") {
    throw invalidDefinition(`The tool "${id}"`, "`input` must be a z.object().");
  }
  return checkedTool({ id, description, destructive, input: schema }, async (input, task, raw, how) => {
    const work = async (step: Step) => {
      step.annotate({ "gen_ai.tool.name": id, "gen_ai.tool.call.arguments": raw });
      const { env, caller } = task;
      const { signal, idempotencyKey } = step;
      const returned = await local.run(input as never, { task, step, env, caller, signal, idempotencyKey });
      const result = output ? await checkResult(returned, output) : returned;
      const parts = result === undefined ? [] : toParts(result ?? "null", `${id} ran, but its result`);
      step.annotate({ "gen_ai.tool.call.result": new Content(parts).toJSON() });
      return parts;
    };
    const repeatable = how.repeatable && !destructive;
    return new Content(
      await task.step(id, work, { kind: "tool", retries, timeoutMs, repeatable, input: raw }),
    );
  });
}
