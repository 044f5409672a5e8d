import { createHash, createHmac } from "node:crypto";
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
  script: string,
  callers: string[],
): Promise<ObjectRef[]> {
  const unnamed = new Set(await miniflare.listDurableObjectIds("Tasks", script));
  const shards = Array.from({ length: SHARDS_TRIED }, (_, shard) =>
    [...callers, "public", "local"].map((caller) => `${caller}/${shard}`),
  );
  const named = ["ledger", ...shards.flat()].filter((name) =>
    unnamed.delete(idFromName(`${script}-Tasks`, name)),
  );
  return [...named.map((name) => ({ name })), ...[...unnamed].map((id) => ({ id }))];
}

/** As workerd derives it. Asking workerd would take two blocking round trips for each name. */
function idFromName(namespace: string, name: string): string {
  const key = createHash("sha256").update(namespace).digest();
  const mac = (data: string | Uint8Array) => createHmac("sha256", key).update(data).digest().subarray(0, 16);
  return Buffer.concat([mac(name), mac(mac(name))]).toString("hex");
}
