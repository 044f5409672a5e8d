// Files and other large values are stored once, apart from the log. In memory each is a getter that reads
// it, so a task costs little until something needs its bytes, and an answer can be streamed from storage.
import { LARGE_BYTES } from "../../base/core/byte-limit.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { digest, randomHex } from "../../base/core/hash.ts";
import type { Path } from "../../base/core/json.ts";
import type { LargeRef } from "../../base/protocol/entries.ts";
import { slices } from "./schema.ts";

/** A task of the conversation, or one of its memory keys. */
export interface Owner {
  context: string;
  name: string;
}

/** Starts a placeholder. It is random and never leaves the isolate, so no text can pass for one. */
let mark: string | undefined;
/** What the getters give: the value, a `Placeholder` for which nothing is read, or the value's opening as text. */
let reading: "whole" | "placeholder" | "opening" = "whole";
const OPENING_LENGTH = 20_000;

class Placeholder {
  readonly hash: string;
  readonly length: number;

  constructor(hash: string, length: number) {
    this.hash = hash;
    this.length = length;
  }

  toJSON(): string {
    mark ??= randomHex(32);
    return `${mark} ${this.hash} ${this.length}`;
  }
}

function readingAs<T>(form: typeof reading, work: () => T): T {
  const before = reading;
  reading = form;
  try {
    return work();
  } finally {
    reading = before;
  }
}

const deferred = <T>(work: () => T) => readingAs("placeholder", work);

/** For code that shows or searches only the start of each value, and so need not read megabytes. */
export const abridged = <T>(work: () => T) => readingAs("opening", work);

/** JSON with placeholders for the stored values in it. It must pass through `LargeValues.expand`. */
export function serialize(value: unknown): string {
  return deferred(() => JSON.stringify(value));
}

/** A quick look that spares most entries `extract`. It may say yes where there is nothing to take. */
export function mayHoldLarge(json: unknown): boolean {
  return deferred(() => roughLength(json) >= LARGE_BYTES);
}

/** Of the value's JSON, erring high: an escape takes up to 6 characters, and a key and a number seldom take 64. */
function roughLength(value: unknown): number {
  if (typeof value === "string") return 64 + 6 * value.length;
  if (typeof value !== "object" || value === null) return 64;
  if (value instanceof Placeholder) return Infinity;
  let length = 64;
  for (const member of Array.isArray(value) ? value : Object.values(value)) {
    length += roughLength(member);
    if (length >= LARGE_BYTES) break;
  }
  return length;
}

export class LargeValues {
  readonly #sql: SqlStorage;
  readonly #onWrite: (length: number) => void;

  constructor(sql: SqlStorage, onWrite: (length: number) => void) {
    this.#sql = sql;
    this.#onWrite = onWrite;
  }

  /**
   * Takes the long strings and large data parts out of `json`, which is left as it is. `store` writes them,
   * and must share a transaction with whatever holds `refs`.
   */
  extract<T>(json: T): { rest: T; refs: LargeRef[]; store(owner: Owner): void } {
    const refs: LargeRef[] = [];
    const texts = new Map<string, string>();
    const path: Path = [];
    const take = (text: string) => {
      const hash = digest(text, 64);
      texts.set(hash, text);
      refs.push([[...path], hash, text.length]);
      return null;
    };
    const visit = (value: unknown): unknown => {
      if (typeof value === "string") return value.length < LARGE_BYTES ? value : take(JSON.stringify(value));
      if (typeof value !== "object" || value === null) return value;
      if (value instanceof Placeholder) {
        refs.push([[...path], value.hash, value.length]);
        return null;
      }
      if (path.at(-1) === "data" && path.at(-3) === "parts") {
        const text = JSON.stringify(value);
        return text.length < LARGE_BYTES ? value : take(text);
      }
      let copy = value;
      for (const key in value) {
        path.push(key);
        const member = Reflect.get(value, key);
        const rest = visit(member);
        path.pop();
        if (Object.is(rest, member)) continue;
        if (copy === value) copy = Array.isArray(value) ? [...value] : { ...value };
        Reflect.set(copy, key, rest);
      }
      return copy;
    };
    const store = (owner: Owner) => {
      for (const [, hash, length] of refs) this.#store(owner, hash, length, texts.get(hash));
    };
    return { rest: deferred(() => visit(json)) as T, refs, store };
  }

  /** Puts getters where `extract` took values out. */
  attach<T extends object>(rest: T, refs: LargeRef[] = []): T {
    for (const [path, hash, length] of refs) {
      const holder = path.slice(0, -1).reduce<object>((node, key) => Reflect.get(node, key), rest);
      const key = path.at(-1) as string;
      const set = (value: unknown) => Object.defineProperty(holder, key, { value, writable: true });
      const get = () => {
        if (reading === "placeholder") return new Placeholder(hash, length);
        if (reading === "opening") return this.#opening(hash);
        const value = this.#read(hash, length);
        // An object is read once, so that a change to it is not lost.
        if (typeof value === "object") set(value);
        return value;
      };
      Object.defineProperty(holder, key, { get, set, enumerable: true, configurable: true });
    }
    return rest;
  }

  /** What `serialize` gave, whole: its length, and pieces that are read as they are asked for. */
  expand(json: string): { length: number; pieces: Iterable<string> } {
    if (!mark || !json.includes(mark)) return { length: json.length, pieces: [json] };
    const [head = "", ...others] = json.split(`"${mark} `);
    const parts = others.map((other) => {
      const end = other.indexOf('"');
      const [hash = "", length] = other.slice(0, end).split(" ");
      return { hash, length: Number(length), after: other.slice(end + 1) };
    });
    const slicesOf = this.#slices.bind(this);
    function* pieces() {
      yield head;
      for (const { hash, length, after } of parts) {
        yield* slicesOf(hash, length);
        yield after;
      }
    }
    return {
      length: parts.reduce((sum, part) => sum + part.length + part.after.length, head.length),
      pieces: pieces(),
    };
  }

  /** Of the values that a conversation's owners with this prefix refer to. */
  lengthOf(context: string, prefix: string): number {
    const query =
      "SELECT total(length) sum FROM large_owners WHERE context = ?1 AND owner BETWEEN ?2 AND ?2 || char(1114111)";
    return this.#sql.exec<{ sum: number }>(query, context, prefix).one().sum;
  }

  /** Deletes the values that nothing else refers to. */
  release({ context, name }: Owner): void {
    const query = "DELETE FROM large_owners WHERE context = ? AND owner = ? RETURNING hash";
    for (const { hash } of this.#sql.exec<{ hash: string }>(query, context, name).toArray()) {
      if (!this.#has(hash)) this.#sql.exec("DELETE FROM large WHERE hash = ?", hash);
    }
  }

  #has(hash: string): boolean {
    return this.#sql.exec("SELECT 1 FROM large_owners WHERE hash = ? LIMIT 1", hash).toArray().length > 0;
  }

  #store({ context, name }: Owner, hash: string, length: number, text: string | undefined): void {
    if (!this.#has(hash)) {
      if (text === undefined) throw erased();
      let slice = 0;
      for (const piece of slices(text))
        this.#sql.exec("INSERT INTO large VALUES (?, ?, ?)", hash, slice++, piece);
      this.#onWrite(length);
    }
    this.#sql.exec("INSERT OR IGNORE INTO large_owners VALUES (?, ?, ?, ?)", context, name, hash, length);
  }

  #read(hash: string, length: number): unknown {
    const json = [...this.#slices(hash, length)].join("");
    // Base64 has no escapes, and parsing it would copy it once more.
    return json.startsWith('"') && !json.includes("\\") ? json.slice(1, -1) : JSON.parse(json);
  }

  #opening(hash: string): string {
    const query = `SELECT substr(text, 1, ${OPENING_LENGTH}) text FROM large WHERE hash = ? AND slice = 0`;
    const json = this.#sql.exec<{ text: string }>(query, hash).toArray()[0]?.text ?? "";
    // As far as the string's escapes are whole.
    const [text] = /^"(?:[^\\]|\\u\w{4}|\\[^u])*/.exec(json) ?? [];
    return text ? JSON.parse(`${text}"`) : json;
  }

  *#slices(hash: string, length: number): Generator<string> {
    const query = "SELECT text FROM large WHERE hash = ? AND slice = ?";
    for (let slice = 0, read = 0; read < length; slice++) {
      const [row] = this.#sql.exec<{ text: string }>(query, hash, slice).toArray();
      if (!row) throw erased();
      read += row.text.length;
      yield row.text;
    }
  }
}

function erased(): FlotillaError {
  return new FlotillaError(
    "task_not_found",
    "The task that held this content has been deleted.",
    "Send it again.",
  );
}
