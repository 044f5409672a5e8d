// Schemas for ProtoJSON's field types. They allow what it allows (https://protobuf.dev/programming-guides/json)
// and coerce nothing else.
import * as z from "zod/mini";
import { toDotPath } from "zod/v4/core";
import { FlotillaError } from "../../base/core/errors.ts";
import type { Metadata } from "../../base/protocol/types.ts";

export function isObject(value: unknown): value is Metadata {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A message's known fields, by either of their names. `null` means unset. */
export function fields<Shape extends z.core.$ZodLooseShape>(shape: Shape) {
  const names = Object.keys(shape).map(
    (name) => [name, name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)] as const,
  );
  const known = (value: unknown) => {
    if (!isObject(value)) return value;
    const found: Metadata = {};
    for (const [name, protoName] of names) {
      const field = value[name] ?? value[protoName];
      if (field !== undefined && field !== null) found[name] = field;
    }
    return found;
  };
  return z.pipe(z.transform(known), z.object(shape));
}

/** Proto3 cannot tell an empty string from an unset one. */
export function optionalText(schema: z.ZodMiniType<string, string> = z.string()) {
  return z.optional(
    z.pipe(
      schema,
      z.transform((text) => text || undefined),
    ),
  );
}

export const struct = z.optional(z.custom<Metadata>(isObject, "must be an object"));

export function integer(min: number, max = 2 ** 31 - 1) {
  return z.optional(
    z.pipe(
      z.transform((value) => (typeof value === "string" && /^-?\d+$/.test(value) ? Number(value) : value)),
      z.custom<number>(
        (value) => typeof value === "number" && Number.isInteger(value) && value >= min && value <= max,
        `must be a whole number from ${min} to ${max}`,
      ),
    ),
  );
}

/** `names` in the order of their numbers, from 1. */
export function enumeration<Name extends string>(names: readonly Name[]) {
  return z.pipe(
    z.transform((value) => (typeof value === "number" ? names[value - 1] : value)),
    z.custom<Name>((value) => names.includes(value as Name), `must be one of ${names.join(", ")}`),
  );
}

export const bytes = z.pipe(
  // The `base64` command breaks its lines.
  z.transform((value) =>
    typeof value === "string" && value.includes("\n") ? value.replace(/\r?\n/g, "") : value,
  ),
  z.string().check(
    z.refine((text) => {
      const digits = text.slice(0, text.length - (text.endsWith("==") ? 2 : Number(text.endsWith("="))));
      return digits.length % 4 !== 1 && !/[^\w+/-]/.test(digits);
    }, "must be base64"),
  ),
);

export const timestamp = z.pipe(
  z.iso.datetime({ offset: true, error: "must be a time such as 2026-01-31T09:30:00Z" }),
  z.transform((text) => new Date(text).toISOString()),
);

function problemOf(issue: z.core.$ZodIssue): string {
  if (issue.code !== "invalid_type") return issue.message;
  if (issue.input === undefined) return "is required";
  return `must be ${/^[ao]/.test(issue.expected) ? "an" : "a"} ${issue.expected}`;
}

export function invalidParams(problem: string): FlotillaError {
  return new FlotillaError("invalid_params", `Invalid parameters: ${problem}.`, "Correct the request.");
}

export function parseParams<T>(schema: z.ZodMiniType<T>, value: unknown): T {
  const result = z.safeParse(schema, value, { reportInput: true });
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 3)
    .map((issue) => `${toDotPath(issue.path) || "params"} ${problemOf(issue)}`);
  throw invalidParams(problems.join("; "));
}
