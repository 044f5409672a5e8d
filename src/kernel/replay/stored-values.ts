// What a step returns or saves, as the log holds it: JSON, and a list of the places that were something else.
import { Buffer } from "node:buffer";
import { toJson } from "../../base/core/json.ts";
import { Content } from "../../base/protocol/content.ts";
import type { Entry, StoredValue, ValueType } from "../../base/protocol/entries.ts";
import type { Part } from "../../base/protocol/types.ts";

const bytesOf = (base64: unknown) => new Uint8Array(Buffer.from(base64 as string, "base64"));

const DECODERS: Record<ValueType, (json: unknown) => unknown> = {
  Buffer: (base64) => Buffer.from(base64 as string, "base64"),
  Uint8Array: bytesOf,
  ArrayBuffer: (base64) => bytesOf(base64).buffer,
  Content: (parts) => new Content(parts as Part[]),
  undefined: () => undefined,
};

function encoded(value: unknown, what: string): [ValueType, unknown] | undefined {
  if (value instanceof Uint8Array) {
    const base64 = Buffer.from(value.buffer, value.byteOffset, value.length).toString("base64");
    return [Buffer.isBuffer(value) ? "Buffer" : "Uint8Array", base64];
  }
  if (value instanceof ArrayBuffer) return ["ArrayBuffer", Buffer.from(value).toString("base64")];
  if (value instanceof Content) return ["Content", toJson(value.parts, what)];
  return value === undefined ? ["undefined", null] : undefined;
}

/** Throws `invalid_value`, which begins with `what`. */
export function toStored(value: unknown, what: string): StoredValue {
  if (value === undefined) return {};
  const types: StoredValue["types"] = [];
  const json = toJson(value, what, (member, path) => {
    const [type, json] = encoded(member, what) ?? [];
    if (type) types.push([[...path], type]);
    return type && { json };
  });
  return { value: json, types: types.length > 0 ? types : undefined };
}

export function fromStored({ value, types, large }: StoredValue & Pick<Entry, "large"> = {}): unknown {
  if (!types && !large) return value;
  // Copying also reads each large value, which the log would read anew at every use.
  const root = { value: typeof value === "object" ? structuredClone(value) : value };
  for (const [path, type] of types ?? []) {
    const keys = ["value", ...path];
    const last = keys.pop() as string;
    const holder = keys.reduce<object>((node, key) => Reflect.get(node, key), root);
    Reflect.set(holder, last, DECODERS[type](Reflect.get(holder, last)));
  }
  return root.value;
}
