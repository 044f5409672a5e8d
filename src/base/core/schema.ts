// Users' schemas, from zod or any other library that follows standardschema.dev.
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { type $ZodType, config, toJSONSchema } from "zod/v4/core";
import english from "zod/v4/locales/en.js";

export type Schema<Input = unknown, Output = Input> = StandardSchemaV1<Input, Output>;
export type SentTo<Of extends Schema> = StandardSchemaV1.InferInput<Of>;
export type MadeBy<Of extends Schema> = StandardSchemaV1.InferOutput<Of>;
export type JsonSchema = Record<string, unknown>;

/**
 * No value has this type. In a union with a return type that is inferred from a schema, it keeps the compiler
 * from widening `{ state: "open" }` to `{ state: string }`, which would not fit an enum.
 */
export type KeepLiterals = ("" | 0 | true | { [key: string]: KeepLiterals } | KeepLiterals[]) & {
  "~never": never;
};

const MOST_ISSUES = 10;

/** What a Standard Schema found wrong, field by field. */
export function describeIssues(issues: readonly StandardSchemaV1.Issue[]): string {
  return issues
    .slice(0, MOST_ISSUES)
    .map(({ path = [], message }) => {
      const field = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
      return field ? `${field}: ${message}` : message;
    })
    .join("; ");
}

export async function validate<Output>(
  schema: Schema<unknown, Output>,
  value: unknown,
): Promise<{ value: Output; problems?: undefined } | { value?: undefined; problems: string }> {
  // `zod/mini` loads no messages, and would say only "Invalid input".
  if (!config().localeError) config(english());
  const result = await schema["~standard"].validate(value);
  return result.issues ? { problems: describeIssues(result.issues) } : { value: result.value };
}

/** A library may only validate. `zod/mini` is one, but zod's own converter reads its schemas. */
export function hasJsonSchema(schema: Schema): boolean {
  return "_zod" in schema || "jsonSchema" in schema["~standard"];
}

/** `unrepresentable` is for a zod type that JSON Schema lacks, such as a date: allow any value, or throw. */
export function toJsonSchema(
  schema: Schema,
  io: "input" | "output",
  unrepresentable: "any" | "throw" = "throw",
): JsonSchema {
  const target = "draft-2020-12";
  if ("_zod" in schema) return toJSONSchema(schema as $ZodType, { target, io, unrepresentable });
  return (schema as Schema & StandardJSONSchemaV1)["~standard"].jsonSchema[io]({ target });
}
