// A document's schemas, cut down to what a model and a validator need.
import type { JsonSchema } from "../../base/core/schema.ts";
import { type Document, listOf, type Node, nodeOf } from "./document.ts";

const KEPT =
  /^(type|enum|const|format|default|multipleOf|uniqueItems|(min|max)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum)$/;
const MOST_DESCRIPTION = 300;
const MOST_DEPTH = 12;
/** How many references deep a schema is written out. An answer is only typed, and large APIs link all to all. */
const MOST_REFERENCES = { request: 6, response: 2 };
/** Where schemas link to each other, each further reference multiplies the size. A model reads a request's, up to 100 KB. */
const MOST_SUBSCHEMAS = { request: 2000, response: Infinity };

type Use = keyof typeof MOST_REFERENCES;

/** The first paragraph, as plain text. */
export function summaryOf(description: unknown, most = MOST_DESCRIPTION): string | undefined {
  if (typeof description !== "string") return undefined;
  const [first = ""] = description.trim().split(/\n\s*\n/);
  const text = first
    .replace(/<\/?(p|a|code|strong|em|br|ul|li)\b[^>]*>/g, "")
    .replace(/\[([^\]]+)\]\([^)]*\)/g, "$1")
    .replace(/\s+/g, " ")
    .trim();
  return (text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text) || undefined;
}

/** The validator reads patterns as Unicode, which many that were written for other languages are not. */
function isPattern(pattern: unknown): boolean {
  try {
    return typeof pattern === "string" && new RegExp(pattern, "u") instanceof RegExp;
  } catch {
    return false;
  }
}

/** With no references. Where it recurs or runs too deep it allows anything, and the API itself checks. */
export function plainSchema(document: Document, schema: unknown, use: Use): JsonSchema {
  for (let references = MOST_REFERENCES[use]; references > 1; references--) {
    const plain = writeOut(document, schema, use, { references, subschemas: MOST_SUBSCHEMAS[use] });
    if (plain) return plain;
  }
  return writeOut(document, schema, use, { references: 1, subschemas: Infinity }) as JsonSchema;
}

/** Nothing, if it has more subschemas than that. */
function writeOut(
  document: Document,
  schema: unknown,
  use: Use,
  most: { references: number; subschemas: number },
): JsonSchema | undefined {
  let subschemas = 0;
  const visit = (given: unknown, open: unknown[], depth: number): JsonSchema => {
    if (++subschemas > most.subschemas) return {};
    const reference = nodeOf(given).$ref;
    const within = typeof reference === "string" ? [...open, reference] : open;
    if (open.includes(reference) || within.length > most.references || depth > MOST_DEPTH) return {};
    const node = document.resolve(given);
    const inner = (child: unknown) => visit(child, within, depth + 1);
    const plain: Node = Object.fromEntries(Object.entries(node).filter(([key]) => KEPT.test(key)));
    if (isPattern(node.pattern)) plain.pattern = node.pattern;
    if (use === "request") plain.description = summaryOf(node.description);
    if (listOf(plain.type).includes("null") && Array.isArray(plain.enum))
      plain.enum = [...new Set([...plain.enum, null])];
    if (node.items !== undefined) plain.items = inner(node.items);
    if (node.additionalProperties !== undefined) {
      const { additionalProperties: others } = node;
      plain.additionalProperties = typeof others === "boolean" ? others : inner(others);
    }
    // Choices that were cut short may overlap, so exactly one fitting cannot be asked for.
    const choices = [node.anyOf, node.oneOf]
      .filter(Array.isArray)
      .map((list) => ({ anyOf: list.map(inner) }));
    const all = [...listOf(node.allOf).map(inner), ...choices.slice(1)];
    Object.assign(plain, choices[0], all.length > 0 && { allOf: all });

    const members = Object.entries(nodeOf(node.properties));
    const unused = use === "request" ? "readOnly" : "writeOnly";
    const dropped = members
      .filter(([, member]) => document.resolve(member)[unused] === true)
      .map(([name]) => name);
    const kept = members.filter(([name]) => !dropped.includes(name));
    if (members.length > 0)
      plain.properties = Object.fromEntries(kept.map(([name, member]) => [name, inner(member)]));
    const required = listOf(node.required).filter((name) => !dropped.includes(String(name)));
    if (required.length > 0) plain.required = required;
    return plain;
  };
  const plain = visit(schema, [], 0);
  return subschemas > most.subschemas ? undefined : plain;
}
