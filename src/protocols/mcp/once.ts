// Exactly once, on D1. A record written after the effect would be lost if the server died in between, and
// one written before would outlive an effect that never happened. So both go in one batch, which D1 runs
// as a transaction, and the record's primary key makes a second batch fail whole.

import type { CallToolResult } from "@modelcontextprotocol/server";
import type { Env } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import { canonicalJson } from "../../base/core/json.ts";

const TABLE = `CREATE TABLE IF NOT EXISTS flotilla_calls (
  key TEXT PRIMARY KEY, input TEXT NOT NULL, result TEXT NOT NULL, at INTEGER NOT NULL)`;

export type Commit = (writes: D1PreparedStatement[], result: CallToolResult) => Promise<void>;

export function database(env: Env, binding: string): D1Database {
  const db = env[binding] as D1Database | undefined;
  if (typeof db?.batch === "function") return db;
  throw new FlotillaError(
    "not_bound",
    `The tool deduplicates in the D1 database ${binding}, which is not bound.`,
    `Add [[d1_databases]] with binding = "${binding}" to the tool server's wrangler.toml.`,
  );
}

/** The result recorded under `key`, or else what `run` comes to. */
export async function once<Result>(
  db: D1Database,
  key: string,
  input: unknown,
  run: (commit: Commit) => Promise<Result>,
): Promise<Result | CallToolResult> {
  const fingerprint = digest(canonicalJson(input));
  const earlier = await recorded(db, key, fingerprint);
  if (earlier) return earlier;

  let committed: CallToolResult | undefined;
  const attempt = run(async (writes, result) => {
    const record = db
      .prepare("INSERT INTO flotilla_calls (key, input, result, at) VALUES (?, ?, ?, ?)")
      .bind(key, fingerprint, JSON.stringify(result), Date.now());
    await db.batch([record, ...writes]);
    committed = result;
  });
  await attempt.catch(() => {});
  // A concurrent call may have committed, so that this one saw "already done" or lost the race for the
  // key. Or the batch went through and only its answer was lost. Either way the record is the truth.
  return committed ?? (await recorded(db, key, fingerprint)) ?? attempt;
}

async function recorded(
  db: D1Database,
  key: string,
  fingerprint: string,
): Promise<CallToolResult | undefined> {
  const [, found] = await db.batch<{ input: string; result: string }>([
    db.prepare(TABLE),
    db.prepare("SELECT input, result FROM flotilla_calls WHERE key = ?").bind(key),
  ]);
  const row = found?.results[0];
  if (!row) return undefined;
  if (row.input === fingerprint) return JSON.parse(row.result);
  throw new FlotillaError(
    "idempotency_key_reused",
    "This idempotency key was already used with other arguments.",
    "Use a new key for a new call.",
  );
}
