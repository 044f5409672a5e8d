// `JSON.stringify` turns a Map into `{}` and NaN into `null` without a word. Users' values go through here.
import { FlotillaError, messageOf } from "./errors.ts";

export type Path = (string | number)[];

export function formatPath(path: Path): string {
  const step = (key: string | number) =>
    typeof key === "string" && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return `$${path.map(step).join("")}`.slice(0, 300);
}

/** May give JSON to stand in for a value, such as base64 for bytes. */
export type Encoder = (value: unknown, path: Path) => { json: unknown } | undefined;

/**
 * A copy of `value` as JSON holds it. As in `JSON.stringify`, `toJSON` is honoured and a field that is
 * `undefined` is left out. Anything that JSON would lose throws `invalid_value`, which begins with `what`.
 */
export function toJson(value: unknown, what: string, encode?: Encoder): unknown {
  const walk: Walk = { path: [], ancestors: new Set(), encode };
  try {
    return copy(value, walk);
  } catch (cause) {
    throw new FlotillaError(
      "invalid_value",
      `${what} cannot be kept as JSON at ${formatPath(walk.path)}: ${messageOf(cause)}.`,
      "Give plain objects, arrays, text and finite numbers. Await a promise, and send bytes with file().",
    );
  }
}

interface Walk {
  path: Path;
  ancestors: Set<object>;
  encode?: Encoder;
}

function copy(given: unknown, walk: Walk): unknown {
  if (typeof given === "string" || typeof given === "boolean" || given === null) return given;
  const encoded = walk.encode?.(given, walk.path);
  if (encoded) return encoded.json;
  const own = hasToJson(given) ? given.toJSON() : given;
  const loss = lossOf(own);
  if (loss) throw new Error(`it is ${loss}`);
  if (typeof own !== "object" || own === null) return own === 0 ? 0 : own;
  if (walk.ancestors.has(own)) throw new Error("it holds itself");
  walk.ancestors.add(own);
  const json = Array.isArray(own)
    ? Array.from(own, (item, index) => copyMember(index, item, walk) ?? null)
    : copyFields(own, walk);
  walk.ancestors.delete(own);
  return json;
}

function copyFields(object: object, walk: Walk): object {
  let json: Record<string, unknown> = {};
  for (const [key, field] of Object.entries(object)) {
    const value = field === undefined ? field : copyMember(key, field, walk);
    if (value === undefined) continue;
    // Assigning to this key would set the copy's prototype.
    if (key === "__proto__") json = { ...json, [key]: value };
    else json[key] = value;
  }
  return json;
}

function copyMember(key: string | number, member: unknown, walk: Walk): unknown {
  walk.path.push(key);
  const json = copy(member, walk);
  walk.path.pop();
  return json;
}

/** A Buffer's `toJSON` would make a list of numbers of it. */
function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return (
    typeof (value as { toJSON?: unknown } | undefined)?.toJSON === "function" && !ArrayBuffer.isView(value)
  );
}

function lossOf(value: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : String(value);
  if (typeof value === "bigint" || typeof value === "function" || typeof value === "symbol") {
    return `a ${typeof value}`;
  }
  if (typeof value !== "object" || value === null) return undefined;
  const tag = Object.prototype.toString.call(value);
  const isPlain = tag === "[object Object]" || tag === "[object Array]";
  return isPlain ? undefined : `of the type ${tag.slice("[object ".length, -1)}`;
}

/** The same text whatever the order of an object's keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, member) =>
    typeof member === "object" && member && !Array.isArray(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  );
}
