import { FlotillaError } from "../../base/core/errors.ts";
import { parseIfJson } from "../../base/core/exact-numbers.ts";
import { type Schema, validate } from "../../base/core/schema.ts";
import { Content, type Sendable } from "../../base/protocol/content.ts";

/** The data part; for clients that send only text, the text itself or the JSON in it. */
async function checkContent(schema: Schema, { data, text }: Content) {
  if (data !== undefined) return validate(schema, data);
  const result = await validate(schema, text);
  const json = result.problems ? parseIfJson(text, "The text") : undefined;
  return json === undefined ? result : validate(schema, json);
}

export async function parseInput(schema: Schema, content: Content): Promise<unknown> {
  const { value, problems } = await checkContent(schema, content);
  if (!problems) return value;
  throw new FlotillaError(
    "invalid_params",
    `The message does not fit the agent's input schema: ${problems}.`,
    "Send a data part that fits the schema on the agent's card.",
  );
}

export async function parseOutput(schema: Schema, output: unknown): Promise<Sendable> {
  const { value, problems } = await (output instanceof Content
    ? checkContent(schema, output)
    : validate(schema, output));
  if (!problems) return value as Sendable;
  const message = `The agent's answer does not fit its output schema: ${problems}.`;
  throw new FlotillaError("invalid_output", message, "Correct run or the schema.");
}
