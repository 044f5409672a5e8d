import type { LargeValues, Owner } from "./large-values.ts";
import { slices } from "./schema.ts";

const OWNER_PREFIX = "memory ";
/** Changing a row in place bills one row, where deleting and inserting it bills its index too. */
const UPSERT = `INSERT INTO memory VALUES (?, ?, ?, ?, ?, ?)
  ON CONFLICT DO UPDATE SET text = excluded.text, task = excluded.task, large = excluded.large`;

function ownerOf(context: string, key: string): Owner {
  return { context, name: OWNER_PREFIX + key };
}

/** What steps keep for their conversation, as JSON by key. */
export class MemoryStore {
  readonly #sql: SqlStorage;
  readonly #large: LargeValues;
  readonly #onWrite: (length: number) => void;

  constructor(sql: SqlStorage, large: LargeValues, onWrite: (length: number) => void) {
    this.#sql = sql;
    this.#large = large;
    this.#onWrite = onWrite;
  }

  has(context: string, key: string): boolean {
    return (
      this.#sql.exec("SELECT 1 FROM memory WHERE context = ? AND key = ? LIMIT 1", context, key).toArray()
        .length > 0
    );
  }

  get(context: string, key: string): unknown {
    const query = "SELECT text, large FROM memory WHERE context = ? AND key = ? ORDER BY slice";
    const rows = this.#sql.exec<{ text: string; large: string | null }>(query, context, key).toArray();
    if (rows.length === 0) return undefined;
    const value = JSON.parse(rows.map((row) => row.text).join(""));
    const refs = rows[0]?.large;
    return refs ? structuredClone(this.#large.attach({ value }, JSON.parse(refs))).value : value;
  }

  /** The value is deleted with `task` or, without one, as soon as any task of the conversation is. */
  set(context: string, key: string, value: unknown, task: string | undefined): void {
    const { rest, refs, store } = this.#large.extract({ value });
    const query = "SELECT large FROM memory WHERE context = ? AND key = ?";
    const old = this.#sql.exec<{ large: string | null }>(query, context, key).toArray();
    if (old.some(({ large }) => large)) this.#large.release(ownerOf(context, key));
    store(ownerOf(context, key));
    const json = JSON.stringify(rest.value) ?? "";
    this.#onWrite(json.length);
    let slice = 0;
    for (const text of slices(json)) {
      const large = slice === 0 && refs.length > 0 ? JSON.stringify(refs) : null;
      this.#sql.exec(UPSERT, context, key, slice++, text, task ?? null, large);
    }
    if (old.length > slice)
      this.#sql.exec("DELETE FROM memory WHERE context = ? AND key = ? AND slice >= ?", context, key, slice);
  }

  /** The length of the files and other large values that a task of this conversation may read. */
  largeLength(context: string): number {
    return this.#large.lengthOf(context, OWNER_PREFIX);
  }

  /** Deletes all that may hold something of this task's. */
  forget(context: string, task: string): void {
    const query = "DELETE FROM memory WHERE context = ? AND (task = ? OR task IS NULL) RETURNING key, large";
    for (const { key, large } of this.#sql
      .exec<{ key: string; large: string | null }>(query, context, task)
      .toArray()) {
      if (large) this.#large.release(ownerOf(context, key));
    }
  }
}
