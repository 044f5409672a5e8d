// Writes and removes documents. Rows travel as JSON, since D1 counts statements and allows each 100 parameters.
import { Buffer } from "node:buffer";
import type { Statement } from "../../base/core/d1.ts";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import { type Collection, checksumOf } from "./collection.ts";
import { splitDocument } from "./passages.ts";
import { countTerms, jsonOf, SAMPLED_ONE_IN, tokensOf } from "./terms.ts";
import type { KnowledgeDocument, Source } from "./types.ts";

export const MOST_DOCUMENT_BYTES = 1_000_000;
/** A value in D1 may have 2 MB. */
const JSON_BYTES = 1_000_000;
const LIST_PAGE = 100;

export type Origin = "folder" | "added";

/** A document that may have to be written. It is read only if the index has another checksum for it. */
export interface Entry {
  key: string;
  scope: string;
  origin: Origin;
  checksum: number;
  read(): KnowledgeDocument;
}

export function keyOf(scope: string, origin: Origin, id: string): string {
  return digest(JSON.stringify([scope, origin, id]));
}

/** Writes those that have changed. Each document is replaced whole or not at all. Gives how many were written. */
export async function writeDocuments(collection: Collection, entries: Entry[]): Promise<number> {
  const latest = [...new Map(entries.map((entry) => [entry.key, entry])).values()];
  const stored = await collection.transact<{ key: string; checksum: number }[]>(
    ...overJson(
      "SELECT key, checksum FROM knowledge_documents WHERE key IN (SELECT value FROM json_each(?))",
      latest.map(({ key }) => key),
    ),
  );
  const checksums = new Map(stored.flat().map(({ key, checksum }) => [key, checksum]));
  const changed = latest.filter(({ key, checksum }) => checksums.get(key) !== checksum);
  let [batch, size]: [Rows[], number] = [[], 0];
  for (const entry of changed) {
    const rows = await rowsOf(entry);
    batch.push(rows);
    size += rows.size;
    if (size < JSON_BYTES && entry !== changed.at(-1)) continue;
    await collection.transact(...replacing(collection, batch));
    [batch, size] = [[], 0];
  }
  return changed.length;
}

/** Triggers delete the passages, their terms and their part of the totals. */
export async function removeDocuments(collection: Collection, keys: string[]): Promise<void> {
  const sql = "DELETE FROM knowledge_documents WHERE key IN (SELECT value FROM json_each(?))";
  await collection.transact(...overJson(sql, keys));
}

export async function listDocuments(collection: Collection, scope: string, after: string): Promise<Source[]> {
  const rows = await collection.query<Source>(
    `SELECT id, title, url FROM knowledge_documents
     WHERE collection = ? AND origin = 'added' AND scope = ? AND id > ? ORDER BY id LIMIT ${LIST_PAGE}`,
    collection.name,
    scope,
    after,
  );
  return rows.map((row) => ({ ...row, url: row.url ?? undefined }));
}

type Rows = Awaited<ReturnType<typeof rowsOf>>;

async function rowsOf({ read, ...entry }: Entry) {
  const source = read();
  const { passages, ...about } = await splitDocument(source).catch((cause) => {
    const problem = `The document "${source.id}" cannot be read: ${messageOf(cause)}`;
    throw new FlotillaError("invalid_params", problem, "Split it, or give it as plain text.", { cause });
  });
  const { key, scope } = entry;
  const counted = passages.map((passage, position) => {
    const { counts, length } = countTerms({ ...about, ...passage });
    const tokens = tokensOf(scope, counts, checksumOf(`${key} ${position}`) % SAMPLED_ONE_IN === 0);
    return {
      passage: { key, position, scope, length, counts: jsonOf(counts), ...passage },
      terms: { key, position, tokens },
    };
  });
  return {
    document: { ...entry, ...about },
    passages: counted.map(({ passage }) => passage),
    terms: counted.map(({ terms }) => terms),
    size: counted.reduce((sum, { terms }) => sum + terms.tokens.length, source.text.length),
  };
}

const values = (names: string) => names.replace(/\w+/g, "value ->> '$&'");

/**
 * Leaves a document as it is if another task has just written the same. Its passages would get new numbers
 * otherwise, and a search that is between its two rounds would lose them.
 */
function replacing({ name }: Collection, batch: Rows[]): Statement[] {
  return [
    ...overJson(
      `DELETE FROM knowledge_documents WHERE key IN (
         SELECT d.key FROM json_each(?) CROSS JOIN knowledge_documents d
         ON d.key = value ->> 'key' AND d.checksum != value ->> 'checksum')`,
      batch.map(({ document: { key, checksum } }) => ({ key, checksum })),
    ),
    ...overJson(
      `INSERT INTO knowledge_documents (collection, key, scope, origin, id, title, url, checksum)
       SELECT ?, ${values("key, scope, origin, id, title, url, checksum")} FROM json_each(?)
       WHERE true ON CONFLICT DO NOTHING`,
      batch.map(({ document }) => document),
      name,
    ),
    ...overJson(
      `INSERT INTO knowledge_passages (collection, document, position, scope, length, counts, heading, text)
       SELECT ?, ${values("key, position, scope, length, counts, heading, text")} FROM json_each(?)
       WHERE true ON CONFLICT DO NOTHING`,
      batch.flatMap(({ passages }) => passages),
      name,
    ),
    ...overJson(
      `INSERT OR REPLACE INTO knowledge_terms (rowid, tokens)
       SELECT seq, value ->> 'tokens' FROM json_each(?) CROSS JOIN knowledge_passages
       ON document = value ->> 'key' AND position = value ->> 'position'`,
      batch.flatMap(({ terms }) => terms),
    ),
  ];
}

/** The statement once for each part of `rows` that fits in its last parameter, and at least once. */
function overJson(sql: string, rows: unknown[], ...first: string[]): Statement[] {
  const parts: string[][] = [[]];
  let bytes = 0;
  for (const row of rows) {
    const json = JSON.stringify(row);
    if (bytes > JSON_BYTES) {
      parts.push([]);
      bytes = 0;
    }
    parts.at(-1)?.push(json);
    bytes += Buffer.byteLength(json);
  }
  return parts.map((part) => [sql, ...first, `[${part.join(",")}]`]);
}
