import { type $ZodObject, type $ZodType, type output, prettifyError, safeParseAsync } from "zod/v4/core";
import { FlotillaError, invalidDefinition } from "../../base/core/errors.ts";
import type { Sendable } from "../../base/protocol/content.ts";
import { Content, toParts } from "../../base/protocol/content.ts";
import type { Step, TaskContext } from "../../kernel/run/types.ts";
import { jsonSchemaOf } from "./output.ts";
import { argumentsSchema } from "./schemas.ts";

export type Arguments = Record<string, unknown>;

export interface ToolContext {
  task: TaskContext;
  step: Step;
}

/** A function that a model may call. Each call is one step. */
export interface LocalTool<Input = never> {
  description: string;
  input: $ZodType;
  run(input: Input, context: ToolContext): unknown;
  /** Needs a person's approval, and is not run a second time when a restart cuts it off. */
  destructive?: boolean;
  /** Further attempts after a throw, before the error goes to the model; none by default. */
  retries?: number;
  timeoutMs?: number;
}

/** Gives `run` the type of `input`. */
export function tool<Input extends $ZodObject>(
  definition: LocalTool<output<Input>> & { input: Input },
): LocalTool<output<Input>> {
  return definition;
}

/** A tool of any kind, as the loop sees it. */
export interface Tool {
  /** What options and hooks call it: `name`, `server/tool` or `agent/skill`. */
  id: string;
  description: string;
  schema: Record<string, unknown>;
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

const schemas = new WeakMap<$ZodType, Tool["schema"]>();

/** A tool whose `call` takes its own steps. */
export function checkedTool<Schema extends $ZodType>(
  { input: schema, ...about }: Omit<Tool, "schema" | "prepare"> & { input: Schema },
  call: (
    input: output<Schema>,
    task: TaskContext,
    raw: Arguments,
    how: Repeatability,
  ) => Promise<Sendable | undefined>,
): Tool {
  const json = schemas.get(schema) ?? argumentsSchema(jsonSchemaOf(schema));
  schemas.set(schema, json);
  return {
    ...about,
    schema: json,
    async prepare(raw, task) {
      const input = await checkArguments(schema, raw);
      return (how) => call(input as output<Schema>, task, raw, how);
    },
  };
}

export async function checkArguments<T>(schema: $ZodType<T>, raw: Arguments): Promise<T> {
  const result = await safeParseAsync(schema, raw);
  if (result.success) return result.data;
  throw invalidArguments(`The arguments are wrong:\n${prettifyError(result.error)}`);
}

export function invalidArguments(message: string): FlotillaError {
  return new FlotillaError("invalid_arguments", message, "Correct the call.");
}

export function localTool(id: string, local: LocalTool): Tool {
  const { description, input: schema, destructive, retries = 0, timeoutMs } = local;
  if (id.includes("/") || !description || typeof local.run !== "function" || !schema?._zod) {
    throw invalidDefinition(
      `The tool "${id}"`,
      "it needs a name without /, `description`, `input` and `run`.",
    );
  }
  if (jsonSchemaOf(schema).type !== "object") {
    throw invalidDefinition(`The tool "${id}"`, "`input` must be a z.object().");
  }
  return checkedTool({ id, description, destructive, input: schema }, async (input, task, raw, how) => {
    const work = async (step: Step) => {
      step.annotate({ "gen_ai.tool.name": id, "gen_ai.tool.call.arguments": raw });
      const result = await local.run(input as never, { task, step });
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
