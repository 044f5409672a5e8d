import type { StandardSchemaV1, StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import * as z from "zod/mini";

export type JsonSchema = Record<string, unknown>;

export function toJsonSchema(schema: StandardSchemaV1, io: "input" | "output"): JsonSchema {
  const target = "draft-2020-12";
  if ("_zod" in schema) return z.toJSONSchema(schema as z.core.$ZodType, { target, io }) as JsonSchema;
  return (schema as StandardSchemaWithJSON)["~standard"].jsonSchema[io]({ target });
}

/** A schema for the SDK, which would otherwise convert to JSON Schema again on every request. */
export function converted(json: JsonSchema, checker?: StandardSchemaV1): StandardSchemaWithJSON {
  return {
    "~standard": {
      version: 1,
      vendor: "flotilla",
      validate: (value) => checker?.["~standard"].validate(value) ?? { value },
      jsonSchema: { input: () => json, output: () => json },
    },
  };
}
