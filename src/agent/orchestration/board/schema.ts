// A stored format: a change needs a migration, keyed on `format`.
export const SCHEMA = `
CREATE TABLE IF NOT EXISTS format AS SELECT 1 AS version;

-- state: waiting, held, lost (it expired and was taken) or broken (chosen to end a deadlock).
CREATE TABLE IF NOT EXISTS claims (
  seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, task TEXT NOT NULL, request TEXT NOT NULL,
  state TEXT NOT NULL, resource TEXT, expires INTEGER, token INTEGER, circle TEXT
);
CREATE INDEX IF NOT EXISTS claims_of_task ON claims (task);
CREATE INDEX IF NOT EXISTS claims_held ON claims (resource, expires) WHERE state = 'held';

-- These two have rows only while a claim waits.
CREATE TABLE IF NOT EXISTS line (
  resource TEXT, priority REAL, seq INTEGER, claim TEXT NOT NULL, PRIMARY KEY (resource, priority DESC, seq)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS blocks (holder TEXT, claim TEXT, PRIMARY KEY (holder, claim)) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS faults (resource TEXT PRIMARY KEY, until INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS tokens AS SELECT 0 AS last;

CREATE TABLE IF NOT EXISTS sections (
  board TEXT, name TEXT, owner TEXT NOT NULL, priority REAL NOT NULL, version INTEGER NOT NULL,
  expires INTEGER, json TEXT NOT NULL, PRIMARY KEY (board, name)
);
CREATE INDEX IF NOT EXISTS sections_expiring ON sections (expires) WHERE expires IS NOT NULL;

-- Writes by tasks that are still open, so that a repeat is known even after others have written.
CREATE TABLE IF NOT EXISTS writes (task TEXT, id TEXT, head TEXT NOT NULL, PRIMARY KEY (task, id)) WITHOUT ROWID;
`;
