// All that can be worked out from a definition, once, so that a request pays only for what it names.

import {
  type StandardSchemaV1,
  type StandardSchemaWithJSON,
  UriTemplate,
} from "@modelcontextprotocol/server";
import * as z from "zod/mini";
import { invalidDefinition, messageOf } from "../../base/core/errors.ts";
import { describeIssues } from "../../base/core/issues.ts";
import { NAME } from "../../base/fleet/bindings.ts";
import type { Access } from "../../base/protocol/caller.ts";
import { converted, type JsonSchema, toJsonSchema } from "./schema.ts";
import type { Call, Prompt, Resource, Tool, ToolServerDefinition, ToolServerDescription } from "./types.ts";
import { DEDUPLICATES } from "./wire.ts";

export interface CatalogTool extends Tool {
  listing: Pick<Tool, "title" | "description" | "annotations"> & {
    inputSchema: StandardSchemaWithJSON;
    outputSchema?: StandardSchemaWithJSON;
    _meta?: Record<string, unknown>;
  };
}

export type Prompts<Context> = Map<string, Prompt<never, Context> & { schema: JsonSchema }>;

/** What one kind of visitor can list and use. */
export interface Offerings {
  tools: Map<string, CatalogTool>;
  resources: Map<string, Resource & { template?: UriTemplate }>;
  prompts: Prompts<Call>;
}

export interface Catalog extends Pick<ToolServerDefinition, "name" | "description" | "verifyRequestState"> {
  version: string;
  access: Access;
  inside: Offerings;
  outside: Offerings;
}

const text = (remedy: string) => z.string(remedy).check(z.regex(/\S/, remedy));
const handler = z.custom((value) => typeof value === "function", "must be a function");
const schema = z.optional(
  z.custom((value) => "~standard" in Object(value), "must be a schema, such as z.object({ id: z.string() })"),
);
const complete = z.optional(z.record(z.string(), handler));
const described = {
  description: text("say what it does, since models choose by that"),
  title: z.optional(z.string()),
  access: z.optional(z.literal("siblings", 'must be "siblings", or left out')),
};
const named = (entry: z.ZodMiniType) =>
  z.optional(
    z.record(z.string().check(z.regex(/^[A-Za-z0-9_.-]{1,128}$/)), entry, {
      error: (issue) =>
        issue.code === "invalid_key"
          ? 'use up to 128 letters, digits, "_", "-" and "." in a name'
          : undefined,
    }),
  );

// Strict, because a misspelt `access` would otherwise publish a tool that was meant to be hidden.
const Definition = z.strictObject({
  name: z.string().check(z.regex(NAME, 'use lower-case letters, digits and single hyphens, as in "my-shop"')),
  description: described.description,
  version: z.optional(z.string()),
  access: z.optional(z.enum(["keys", "public", "siblings"])),
  verifyRequestState: z.optional(handler),
  tools: named(
    z.strictObject({
      ...described,
      input: schema,
      output: schema,
      annotations: z.optional(z.looseObject({})),
      deduplicate: z.optional(
        z.union(
          [z.literal("handler"), z.strictObject({ d1: z.string() })],
          'must be { d1: "<binding>" } or "handler"',
        ),
      ),
      run: handler,
    }),
  ),
  resources: named(
    z.strictObject({
      ...described,
      uri: z.string().check(z.regex(/^[a-z][a-z0-9+.-]*:/, 'must start with a scheme, as in "order://{id}"')),
      mimeType: z.optional(z.string()),
      read: handler,
      list: z.optional(handler),
      complete,
    }),
  ),
  prompts: named(z.strictObject({ ...described, input: schema, complete, get: handler })),
});

export function buildCatalog(definition: ToolServerDefinition): Catalog {
  const { name, description, version = "1.0.0", access = "keys", verifyRequestState } = definition;
  const what = `Tool server "${name}"`;
  const { error } = Definition.safeParse(definition);
  if (error) throw invalidDefinition(what, describeIssues(error.issues));

  function prepare<From, To>(
    kind: keyof Offerings,
    entries: Record<string, From> = {},
    make: (from: From) => To,
  ) {
    return new Map(
      Object.entries(entries).map(([key, entry]) => {
        try {
          return [key, { ...entry, ...make(entry) }];
        } catch (cause) {
          throw invalidDefinition(what, `${kind}.${key}: ${messageOf(cause)}`);
        }
      }),
    );
  }
  const inside: Offerings = {
    tools: prepare("tools", definition.tools, (tool) => ({ listing: listingOf(tool) })),
    resources: prepare("resources", definition.resources, ({ uri }) => ({
      template: UriTemplate.isTemplate(uri) ? new UriTemplate(uri) : undefined,
    })),
    prompts: prepare("prompts", definition.prompts, ({ input }) => ({ schema: inputSchemaOf(input) })),
  };
  const outside = {
    tools: open(inside.tools),
    resources: open(inside.resources),
    prompts: open(inside.prompts),
  };
  return { name, description, version, access, verifyRequestState, inside, outside };
}

function open<Entry extends Pick<Tool, "access">>(entries: Map<string, Entry>): Map<string, Entry> {
  return new Map([...entries].filter(([, entry]) => entry.access !== "siblings"));
}

function inputSchemaOf(input: StandardSchemaV1 | undefined): JsonSchema {
  const json = input ? toJsonSchema(input, "input") : { properties: {} };
  if ((json.type ?? "object") !== "object") throw new Error("input must be an object: wrap it in z.object()");
  return { type: "object", ...json };
}

function listingOf({ title, description, annotations, input, output, deduplicate }: Tool) {
  return {
    title,
    description,
    annotations,
    inputSchema: converted(inputSchemaOf(input), input),
    // Checks nothing: `toToolResult` does, before a result is committed.
    outputSchema: output && converted(toJsonSchema(output, "output")),
    _meta: deduplicate && { [DEDUPLICATES]: true },
  };
}

export function describeCatalog({
  name,
  description,
  version,
  access,
  outside,
}: Catalog): ToolServerDescription {
  return {
    name,
    description,
    version,
    access,
    tools: [...outside.tools].map(([name, { description, annotations }]) => ({
      name,
      description,
      annotations,
    })),
    resources: [...outside.resources].map(([name, { description, uri }]) => ({ name, description, uri })),
    prompts: [...outside.prompts].map(([name, { description }]) => ({ name, description })),
  };
}
