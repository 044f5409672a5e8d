// An agent as a tool: its listing, and a call's arguments as an A2A message.

import type { Tool } from "@modelcontextprotocol/server";
import * as z from "zod/mini";
import { FlotillaError } from "../../base/core/errors.ts";
import { LIMITS } from "../../base/core/limits.ts";
import { describeIssues, type JsonSchema, toJsonSchema } from "../../base/core/schema.ts";
import type { AgentDescription } from "../../base/protocol/operations.ts";
import type { Message } from "../../base/protocol/types.ts";

const MOST_SKILLS_DESCRIBED = 10;

/** An agent's name has no underscore and no double hyphen, so these collide with nothing. */
export function toolNameOf(agent: string): string {
  return agent.replaceAll("-", "_");
}

export function agentNameOf(tool: string): string {
  return tool.replaceAll("_", "-");
}

const Conversation = z.object({
  // Models fill in optional fields with null or "".
  conversation_id: z
    .nullish(z.string().check(z.maxLength(LIMITS.idLength)))
    .register(z.globalRegistry, { description: "From an earlier result, to go on with that conversation." }),
});
const Plain = z.strictObject({
  message: z
    .string()
    .check(z.minLength(1))
    .register(z.globalRegistry, { description: "What you want of the agent, in plain words." }),
  ...Conversation.shape,
});

export function parseArguments<Schema extends z.ZodMiniType>(
  schema: Schema,
  value: unknown,
): z.output<Schema> {
  const { data, error } = schema.safeParse(value ?? {});
  if (!error) return data;
  const problem = `Invalid arguments: ${describeIssues(error.issues)}.`;
  throw new FlotillaError("invalid_params", problem, "Correct them and call again.");
}

export function inputSchemaOf(schema: z.ZodMiniType): Tool["inputSchema"] {
  return toJsonSchema(schema, "input") as Tool["inputSchema"];
}

const PLAIN = inputSchemaOf(Plain);
const CONVERSATION = inputSchemaOf(Conversation).properties;

/** Whether `conversation_id` can stand beside the schema's own fields. If not, they go under `input`. */
function isFlat(schema: JsonSchema): boolean {
  const { type, properties } = schema;
  if (type !== "object" || !properties || "conversation_id" in Object(properties)) return false;
  return !JSON.stringify(schema).includes('"$ref":"#"');
}

function toolSchemaOf(schema: JsonSchema | undefined): JsonSchema {
  if (!schema) return PLAIN;
  if (isFlat(schema)) return { ...schema, properties: { ...(schema.properties as object), ...CONVERSATION } };
  const { $schema, ...rest } = schema;
  const input = JSON.parse(JSON.stringify(rest), (key, value) =>
    key === "$ref" && typeof value === "string" ? value.replace(/^#(?=\/|$)/, "#/properties/input") : value,
  );
  return { $schema, type: "object", properties: { input, ...CONVERSATION }, required: ["input"] };
}

export function toolOf({ name, description, skills, inputSchema }: AgentDescription): Tool {
  const able = skills
    .filter((skill) => skill.description !== description)
    .slice(0, MOST_SKILLS_DESCRIBED)
    .map((skill) => `\n- ${skill.name}: ${skill.description}`);
  return {
    name: toolNameOf(name),
    title: name,
    description: description + able.join(""),
    inputSchema: toolSchemaOf(inputSchema) as Tool["inputSchema"],
  };
}

/** An agent's own fields are left for the agent to check, since only it has the schema's whole logic. */
export function messageFromArguments(
  { inputSchema }: AgentDescription,
  sent: Record<string, unknown>,
): Pick<Message, "parts" | "contextId"> {
  const contextId = parseArguments(Conversation, sent).conversation_id || undefined;
  if (!inputSchema) return { contextId, parts: [{ text: parseArguments(Plain, sent).message }] };
  const { conversation_id: _, ...fields } = sent;
  if (isFlat(inputSchema)) return { contextId, parts: [{ data: fields }] };
  const { input } = parseArguments(z.strictObject({ input: z.nonoptional(z.unknown()) }), fields);
  return { contextId, parts: [{ data: input }] };
}
