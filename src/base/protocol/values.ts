// What becomes of a value's type when it is stored or sent. `docs/guarantees.md` has the table, under "Values".
import type { Content } from "./content.ts";

type Bytes = Uint8Array | ArrayBuffer;
type Json = string | number | boolean | null | undefined | readonly Json[] | { readonly [key: string]: Json };
type Refused =
  | ReadonlyMap<unknown, unknown>
  | ReadonlySet<unknown>
  | PromiseLike<unknown>
  | Response
  | bigint
  | ((...args: never) => unknown);

/** `T` after a trip through JSON, except for the parts of it that are `Kept`. */
export type AsJson<T, Kept = never> = T extends Json | Kept
  ? T
  : T extends { toJSON(): infer Converted }
    ? Converted
    : T extends Refused
      ? never
      : T extends object
        ? { [Key in keyof T]: AsJson<T[Key], Kept> }
        : T;

/** What a step gives when its work returned `T`. */
export type Stored<T> = AsJson<T, Bytes | Content>;

/** The `data` that arrives when `T` is sent. Text and bytes are no data, but an artifact beside them may be. */
export type DataOf<T> =
  T extends Content<infer Data>
    ? Data
    : T extends string | Bytes
      ? unknown
      : T extends object | number | boolean
        ? AsJson<T>
        : unknown;
