// A provider refuses a whole request for one tool's odd name or schema, so both are made plain first.

import { digest } from "../../base/core/hash.ts";
import type { JsonSchema } from "../../base/core/schema.ts";

const MAX_NAME = 64;
const MAX_DEPTH = 12;
/** Inlining references can double a schema at every level. */
const MAX_NODES = 2000;

const ONE = ["items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"];
const LISTS = ["anyOf", "oneOf", "allOf", "prefixItems"];
const MAPS = ["properties", "patternProperties", "dependentSchemas"];
const DROPPED = ["$schema", "$id", "$anchor", "$comment", "$defs", "definitions", "$ref", "$dynamicRef"];

/**
 * The name that a model sees for the tool `id`: `shop/refund` becomes `shop__refund`. A name that had to
 * lose anything ends in a digest of the id, so it never depends on which other tools there are.
 */
export function toolName(id: string): string {
  const name = id.replace("/", "__");
  const unambiguous = name.replace("__", "/") === id;
  if (unambiguous && /^[a-zA-Z][\w-]*$/.test(name) && name.length <= MAX_NAME) return name;
  const safe = name.replace(/[^\w-]/g, "_").replace(/^(?![a-zA-Z])/, "t");
  return `${safe.slice(0, MAX_NAME - 9)}_${digest(id, 8)}`;
}

/** `schema` without references. Where it recurs, it allows anything; the tool itself still checks. */
export function inlineReferences(schema: unknown): JsonSchema {
  let nodes = 0;
  const visit = (node: unknown, open: string[], depth: number): JsonSchema => {
    if (!isSchema(node) || depth > MAX_DEPTH || ++nodes > MAX_NODES) return {};
    const inner = (child: unknown) => visit(child, open, depth + 1);
    const ref = typeof node.$ref === "string" ? node.$ref : undefined;
    const target = ref && !open.includes(ref) ? visit(resolve(schema, ref), [...open, ref], depth) : {};
    const entries = Object.entries(node).flatMap(([key, value]): [string, unknown][] => {
      if (DROPPED.includes(key)) return [];
      if (key === "required") return Array.isArray(value) ? [[key, value]] : [];
      if (key === "items" && Array.isArray(value)) return [[key, { anyOf: value.map(inner) }]];
      if (key === "additionalProperties" && typeof value === "boolean") return [[key, value]];
      if (ONE.includes(key)) return [[key, inner(value)]];
      if (LISTS.includes(key)) return Array.isArray(value) ? [[key, value.map(inner)]] : [];
      if (!MAPS.includes(key)) return [[key, value]];
      const members = Object.entries(isSchema(value) ? value : {});
      return [[key, Object.fromEntries(members.map(([name, child]) => [name, inner(child)]))]];
    });
    const plain = { ...target, ...Object.fromEntries(entries) };
    return [plain.type].flat().includes("array") ? { items: {}, ...plain } : plain;
  };
  return visit(schema, ["#"], 0);
}

/** A tool's arguments as every provider wants them: one object, with no choice of shapes at the top. */
export function argumentsSchema(schema: unknown): JsonSchema {
  return flatten(inlineReferences(schema));
}

function flatten(schema: JsonSchema): JsonSchema & { properties: JsonSchema; required: string[] } {
  const { anyOf = [], oneOf = [], allOf = [], description, additionalProperties } = schema;
  const flattenAll = (list: unknown) => (list as JsonSchema[]).map(flatten);
  const own = {
    properties: (schema.properties ?? {}) as JsonSchema,
    required: (schema.required ?? []) as string[],
  };
  const always = [own, ...flattenAll(allOf)];
  const choices = [...flattenAll(anyOf), ...flattenAll(oneOf)];

  const members = [...always, ...choices].flatMap(({ properties }) => Object.entries(properties));
  const properties = [...Map.groupBy(members, ([name]) => name)].map(([name, found]) => {
    const shapes = [...new Map(found.map(([, shape]) => [JSON.stringify(shape), shape])).values()];
    return [name, shapes.length === 1 ? shapes[0] : { anyOf: shapes }] as const;
  });
  const inEveryChoice = choices[0]?.required.filter((name) =>
    choices.every((c) => c.required.includes(name)),
  );
  const required = new Set([...always.flatMap((part) => part.required), ...(inEveryChoice ?? [])]);
  return {
    type: "object",
    description,
    properties: Object.fromEntries(properties),
    required: properties.map(([name]) => name).filter((name) => required.has(name)),
    additionalProperties,
  };
}

function resolve(root: unknown, ref: string): unknown {
  if (!ref.startsWith("#/")) return undefined;
  const keys = ref.slice(2).split("/");
  return keys.reduce((node, key) => Object(node)[key.replaceAll("~1", "/").replaceAll("~0", "~")], root);
}

function isSchema(value: unknown): value is JsonSchema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
