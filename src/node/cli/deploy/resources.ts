// Wrangler provisions resources during an upload. That is too late for a migration, leaves out a queue that
// is only consumed, and cannot pick up a KV namespace after a failure. R2 buckets are left to it.
import { FlotillaError } from "../../../base/core/errors.ts";
import type { Target } from "../../project/environment.ts";
import { prefixOf } from "../../project/wiring.ts";
import type { Account, RemoteBinding } from "./account.ts";

interface Queue {
  queue_name: string;
  consumers?: { script?: string; service?: string }[];
}

/** Creates what `targets` bind and the account lacks, and writes the ids into their `raw`. */
export async function provision(
  account: Account,
  {
    targets,
    fleet,
    deployed,
  }: { targets: Target[]; fleet: Target[]; deployed: Map<string, RemoteBinding[]> },
): Promise<void> {
  await ensureQueues(account, targets, fleet);
  for (const { raw, config } of targets) {
    const nameFor = (owner: string, binding: string) =>
      `${owner}-${binding.toLowerCase().replaceAll("_", "-")}`;
    for (const database of raw.d1_databases ?? []) {
      database.database_name ??= nameFor(config.name, database.binding);
      database.database_id ??= await ensureDatabase(account, database.database_name, database.jurisdiction);
    }
    // As in a local run, Workers that give a namespace the same binding and no id share it.
    for (const namespace of raw.kv_namespaces ?? []) {
      const bound = deployed.get(config.name)?.find(({ name }) => name === namespace.binding);
      namespace.id ??=
        bound?.namespace_id ?? (await ensureNamespace(account, nameFor(prefixOf(fleet), namespace.binding)));
    }
  }
}

async function ensureQueues(account: Account, targets: Target[], fleet: Target[]): Promise<void> {
  const queuesOf = ({ config: { queues } }: Target) => [
    ...(queues.producers ?? []).flatMap(({ queue }) => queue ?? []),
    ...(queues.consumers ?? []).map(({ queue }) => queue),
  ];
  const missing: string[] = [];
  for (const name of new Set(targets.flatMap(queuesOf))) {
    const found = await account.get<Queue[]>(`/queues?name=${encodeURIComponent(name)}`);
    const queue = found?.find(({ queue_name }) => queue_name === name);
    if (!queue) missing.push(name);
    const ours = fleet.find(({ config }) => config.queues.consumers?.some(({ queue }) => queue === name));
    const theirs = queue?.consumers?.map(({ script, service }) => script ?? service)[0];
    if (ours && theirs && theirs !== ours.config.name) {
      const problem = `The queue ${name} is consumed by ${theirs}, which is not part of this fleet.`;
      throw new FlotillaError("not_ours", problem, "Give the queue another name, or remove that consumer.");
    }
  }
  for (const name of missing) await create(account, "queue", name, "/queues", { queue_name: name });
}

async function ensureDatabase(account: Account, name: string, jurisdiction?: string): Promise<string> {
  const found = await account.get<{ uuid: string }>(`/d1/database/${encodeURIComponent(name)}`);
  return (
    found ??
    (await create<{ uuid: string }>(account, "D1 database", name, "/d1/database", { name, jurisdiction }))
  ).uuid;
}

async function ensureNamespace(account: Account, title: string): Promise<string> {
  const path = "/storage/kv/namespaces";
  const found = (await account.list<{ id: string; title: string }>(path)).find(
    (each) => each.title === title,
  );
  return (found ?? (await create<{ id: string }>(account, "KV namespace", title, path, { title }))).id;
}

async function create<Result>(account: Account, what: string, name: string, path: string, body: object) {
  const created = await account.create<Result>(path, body);
  console.log(`Created the ${what} ${name}`);
  return created;
}
