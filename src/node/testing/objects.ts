import { createHash, createHmac } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import type { Miniflare } from "miniflare";

/** A Durable Object of an agent, by the name it was made from or by its id. */
export type ObjectRef = { name: string } | { id: string };

const SHARDS_TRIED = 64;

/**
 * Storage knows only ids, and a shard that is woken by its id does not know whose it is. So the names that
 * shards may have are tried, and an id is given only for an object that has none of them.
 */
export async function listObjects(
  miniflare: Miniflare,
  persistTo: string,
  script: string,
  callers: string[],
): Promise<ObjectRef[]> {
  const ids = await miniflare.listDurableObjectIds("Tasks", script);
  const unnamed = new Set(
    ids.filter((id) => hasData(join(persistTo, "v3/do", `${script}-Tasks`, `${id}.sqlite`))),
  );
  const shards = Array.from({ length: SHARDS_TRIED }, (_, shard) =>
    [...callers, "public", "local"].map((caller) => `${caller}/${shard}`),
  );
  const named = ["ledger", ...shards.flat()].filter((name) =>
    unnamed.delete(idFromName(`${script}-Tasks`, name)),
  );
  return [...named.map((name) => ({ name })), ...[...unnamed].map((id) => ({ id }))];
}

/** workerd makes a database of one page even for an object that writes nothing, where production keeps none. */
function hasData(database: string): boolean {
  const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  return sizeOf(database) > 4096 || sizeOf(`${database}-wal`) > 0;
}

/** As workerd derives it. Asking workerd would take two blocking round trips for each name. */
function idFromName(namespace: string, name: string): string {
  const key = createHash("sha256").update(namespace).digest();
  const mac = (data: string | Uint8Array) => createHmac("sha256", key).update(data).digest().subarray(0, 16);
  return Buffer.concat([mac(name), mac(mac(name))]).toString("hex");
}
