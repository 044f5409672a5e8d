import { type $ZodType, config } from "zod/v4/core";
import english from "zod/v4/locales/en.js";
import { FlotillaError } from "../../base/core/errors.ts";
import { parseIfJson } from "../../base/core/exact-numbers.ts";
import { describeIssues } from "../../base/core/issues.ts";
import { Content, type Sendable } from "../../base/protocol/content.ts";

async function check(schema: $ZodType, value: unknown): Promise<{ value?: unknown; problems?: string }> {
  // `zod/mini` loads no messages, and would say only "Invalid input".
  if (!config().localeError) config(english());
  const result = await schema["~standard"].validate(value);
  return result.issues ? { problems: describeIssues(result.issues) } : { value: result.value };
}

/** The data part; for clients that send only text, the text itself or the JSON in it. */
async function checkContent(schema: $ZodType, { data, text }: Content) {
  if (data !== undefined) return check(schema, data);
  const result = await check(schema, text);
  const json = result.problems ? parseIfJson(text, "The text") : undefined;
  return json === undefined ? result : check(schema, json);
}

export async function parseInput(schema: $ZodType, content: Content): Promise<unknown> {
  const { value, problems } = await checkContent(schema, content);
  if (!problems) return value;
  throw new FlotillaError(
    "invalid_params",
    `The message does not fit the agent's input schema: ${problems}.`,
    "Send a data part that fits the schema on the agent's card.",
  );
}

export async function parseOutput(schema: $ZodType, output: unknown): Promise<Sendable> {
  const { value, problems } = await (output instanceof Content
    ? checkContent(schema, output)
    : check(schema, output));
  if (!problems) return value as Sendable;
  const message = `The agent's answer does not fit its output schema: ${problems}.`;
  throw new FlotillaError("invalid_output", message, "Correct run or the schema.");
}
