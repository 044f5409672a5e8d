import { FlotillaError } from "../../base/core/errors.ts";

/** One script for each stored format, in order. A released script never changes: add the next one. */
const MIGRATIONS = [
  `
  -- What is needed to find and schedule a task. All else is in its log.
  CREATE TABLE tasks (
    n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, context TEXT NOT NULL,
    state INTEGER NOT NULL, updated INTEGER NOT NULL, size INTEGER NOT NULL, wake INTEGER
  );
  -- A task that began its conversation is found by its id, which saves most tasks a billed row.
  CREATE INDEX tasks_context ON tasks (context) WHERE substr(context, 2) != substr(id, 2);
  CREATE INDEX tasks_state ON tasks (state, updated, id);
  CREATE INDEX tasks_wake ON tasks (wake) WHERE wake IS NOT NULL;
  -- A task's rows, joined in order, are its entries as lines of JSON.
  CREATE TABLE log (position INTEGER PRIMARY KEY, text TEXT NOT NULL);
  CREATE TABLE memory (context TEXT, key TEXT, slice INTEGER, text TEXT NOT NULL, UNIQUE (context, key, slice));
  CREATE TABLE outbox (
    task TEXT, id TEXT, receiver TEXT NOT NULL, cursor INTEGER NOT NULL, due INTEGER,
    held INTEGER NOT NULL DEFAULT 0, sends INTEGER NOT NULL DEFAULT 0, failures INTEGER NOT NULL DEFAULT 0,
    since INTEGER, error TEXT, dead INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (task, id)
  ) WITHOUT ROWID;
  CREATE INDEX outbox_due ON outbox (due) WHERE due IS NOT NULL;`,
  `
  -- Large values, each stored once as slices of JSON, and the tasks and memory keys that refer to them.
  CREATE TABLE large (hash TEXT, slice INTEGER, text TEXT NOT NULL, UNIQUE (hash, slice));
  CREATE TABLE large_owners (
    context TEXT, owner TEXT, hash TEXT, length INTEGER NOT NULL, PRIMARY KEY (context, owner, hash)
  ) WITHOUT ROWID;
  CREATE INDEX large_owners_hash ON large_owners (hash);
  -- A value is deleted with its task. One that names none is deleted with any task of its conversation.
  ALTER TABLE memory ADD COLUMN task TEXT;
  ALTER TABLE memory ADD COLUMN large TEXT;
  -- What deleted tasks left with other agents. A row with a due time is being erased through the hub.
  CREATE TABLE copies (
    context TEXT, agent TEXT, target TEXT, due INTEGER, sends INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (context, agent, target)
  ) WITHOUT ROWID;
  CREATE INDEX copies_due ON copies (due) WHERE due IS NOT NULL;
  -- Set on a parked task that a deploy could unblock: the revision under which it could not go on.
  ALTER TABLE tasks ADD COLUMN blocked TEXT;
  CREATE INDEX tasks_blocked ON tasks (blocked) WHERE blocked IS NOT NULL;
  UPDATE tasks SET blocked = '' WHERE wake > 0 AND EXISTS (
    SELECT 1 FROM log WHERE position >= n * 16777216 AND position < (n + 1) * 16777216
    AND instr(text, '"question":"budget-')
  );`,
];

/** Whether the object has never stored a task. */
export function isBlank(storage: DurableObjectStorage): boolean {
  return storage.kv.get("format") === undefined;
}

export function migrate(storage: DurableObjectStorage): void {
  const stored = storage.kv.get<number>("format") ?? 0;
  if (stored === MIGRATIONS.length) return;
  if (stored > MIGRATIONS.length) {
    throw new FlotillaError(
      "format_too_new",
      `These tasks are stored in format ${stored}, and this release reads up to ${MIGRATIONS.length}.`,
      "Deploy the newer release again. Nothing was changed.",
    );
  }
  storage.transactionSync(() => {
    for (const script of MIGRATIONS.slice(stored)) storage.sql.exec(script);
    storage.kv.put("format", MIGRATIONS.length);
  });
}

/** A UTF-16 unit takes at most three bytes, so this stays under production's 2 MB for a row. */
const SLICE_LENGTH = 600_000;

export function* slices(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    let end = start + SLICE_LENGTH;
    // Half a surrogate pair would not survive as UTF-8.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end--;
    yield text.slice(start, end);
    start = end;
  }
}
