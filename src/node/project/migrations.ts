import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Miniflare } from "miniflare";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import type { LocalWorker } from "./worker.ts";

export function migrationFiles(directory: string): string[] {
  if (!existsSync(directory)) return [];
  return readdirSync(directory)
    .filter((file) => file.endsWith(".sql"))
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

/** Keeps the same table as `wrangler d1 migrations apply`. */
export async function applyMigrations(miniflare: Miniflare, worker: LocalWorker): Promise<void> {
  for (const [binding, { directory, table = "d1_migrations" }] of Object.entries(worker.migrations ?? {})) {
    const database = await miniflare.getD1Database(binding, worker.script);
    const { results } = await database
      .prepare(
        `CREATE TABLE IF NOT EXISTS "${table}" (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE,
           applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL);
         SELECT name FROM "${table}"`,
      )
      .all<{ name: string }>();
    const applied = new Set(results.map(({ name }) => name));
    for (const file of migrationFiles(directory).filter((name) => !applied.has(name))) {
      const path = join(directory, file);
      const record = `INSERT INTO "${table}" (name) VALUES (?)`;
      try {
        // One transaction: a file is applied and recorded, or neither.
        await database
          .prepare(`${readFileSync(path, "utf8")}\n;${record}`)
          .bind(file)
          .run();
      } catch (cause) {
        throw new FlotillaError("migration_failed", `${path}: ${messageOf(cause)}`, "Correct the SQL.", {
          cause,
        });
      }
    }
  }
}
