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
  const { TASKS } = await miniflare.getBindings<{ TASKS: DurableObjectNamespace }>(script);
  const shards = Array.from({ length: SHARDS_TRIED }, (_, shard) =>
    [...callers, "public", "local"].map((caller) => `${caller}/${shard}`),
  );
  const named = ["ledger", ...shards.flat()].filter(
    (name) => unnamed.size > 0 && unnamed.delete(TASKS.idFromName(name).toString()),
  );
  return [...named.map((name) => ({ name })), ...[...unnamed].map((id) => ({ id }))];
}
