// Writes what a shard reports into the index.

import type { Statement } from "../../base/core/d1.ts";
import { type Env, setting } from "../../base/core/env.ts";
import { sibling } from "../../base/fleet/bindings.ts";
import type { Changes } from "../../base/protocol/operations.ts";
import { type IndexedTask, USAGE_AMOUNTS } from "../../base/protocol/operator.ts";
import type { IndexMessage } from "../../kernel/push/queue.ts";
import { hasIndex, query, SEQ_PER_MS, transact } from "./database.ts";
import { rowsOf } from "./search.ts";
import { termOf, termsOf } from "./terms.ts";

/** For a `task` that begins with the first seq of its millisecond and its id. The table needs no index of ids. */
const IN_MILLISECOND = `seq >= task.value ->> 0 AND seq < (task.value ->> 0) + ${SEQ_PER_MS}`;
const OWN_SEQ = `(SELECT seq FROM tasks WHERE ${IN_MILLISECOND} AND tasks.id = task.value ->> 1)`;
const LISTED = `seq IN (SELECT ${OWN_SEQ} FROM json_each(?1) task)`;
const ADD_USAGE = `ON CONFLICT DO UPDATE SET ${USAGE_AMOUNTS.map((name) => `${name} = ${name} + excluded.${name}`).join(", ")}`;
/** The amounts of a line of `tasks.usage`, which is the day, the model, and then each amount. */
const amountsOfLine = (sign: "" | "-") =>
  USAGE_AMOUNTS.map((_, at) => `${sign}sum(line.value ->> ${at + 2})`).join(", ");

const FORGET_TERMS = "INSERT INTO search (search, rowid, terms) SELECT 'delete', seq, terms FROM tasks WHERE";

/** Brings the index up to date with one shard, by one batch. If more is left, the shard sends another reminder. */
export async function ingest({ agent, caller, shard }: Omit<IndexMessage, "type">, env: Env): Promise<void> {
  const client = sibling(env, agent, { caller: { id: caller } });
  if (!hasIndex(env)) return void (await client.call("ConfirmChanges", { shard, isUnlisted: true }));
  const notices = setting(env, "STAFF_WEBHOOK_URL") !== undefined;
  const { changes } = await client.call("ClaimChanges", { shard, notices });
  if (!changes) return;
  const { lease, isUnlisted, changed, deleted } = changes;
  const ids = changed.map(({ task }) => task.id);
  // A message that is sent again after an erasure starts a new task under the old id.
  const current = new Set(deleted.length > 0 ? changed.map(({ task }) => String(keyOf(task))) : []);
  const gone = (deleted.length > 0 ? await rowsOf(env, deleted) : []).filter(
    (task) => !current.has(String(keyOf(task))),
  );
  const statements = [
    ...(gone.length > 0 ? deletion(gone) : []),
    ...(changed.length > 0 ? upsert(agent, caller, changed) : []),
  ];
  if (statements.length > 0) await transact(env, statements);
  await client.call("ConfirmChanges", { shard, isUnlisted, lease, ids: [...ids, ...deleted] });
}

const keyOf = ({ createdAt, id }: Pick<IndexedTask, "id" | "createdAt">) => [createdAt * SEQ_PER_MS, id];

/** What a task has spent stays in the totals. */
export function deletion(tasks: IndexedTask[]): Statement[] {
  const keys = JSON.stringify(tasks.map(keyOf));
  return [
    [`${FORGET_TERMS} ${LISTED}`, keys],
    [`DELETE FROM tasks WHERE ${LISTED}`, keys],
  ];
}

/** A task's earlier row is taken out of the totals and the terms first, so a batch can come any number of times. */
function upsert(agent: string, caller: string, changed: Changes["changed"]): Statement[] {
  const shared = `${termOf("agent", agent)} ${termOf("caller", caller)}`;
  const totals = new Map<string, [tenant: string, day: number, model: string, amounts: number[]]>();
  const sameMillisecond = new Map<number, number>();
  const rows = changed.map(({ task, words, usage }) => {
    const { createdAt, tenant = "" } = task;
    const place = sameMillisecond.get(createdAt) ?? 0;
    sameMillisecond.set(createdAt, place + 1);
    const lines = usage.map(([day, model, amounts]) => {
      const counts = USAGE_AMOUNTS.map((amount) => amounts[amount] ?? 0);
      const key = `${day} ${model.length} ${model}${tenant}`;
      const before = totals.get(key)?.[3];
      totals.set(key, [tenant, day, model, counts.map((count, at) => count + (before?.[at] ?? 0))]);
      return [day, model, ...counts];
    });
    return [...keyOf(task), place, tenant, `${shared} ${termsOf(task).join(" ")} ${words}`, lines, task];
  });
  const keys = JSON.stringify(changed.map(({ task }) => keyOf(task)));
  return [
    [
      `INSERT INTO usage SELECT line.value ->> 0, agent, caller, tenant, line.value ->> 1, ${amountsOfLine("-")}
       FROM tasks, json_each(tasks.usage) line WHERE ${LISTED} GROUP BY 1, 2, 3, 4, 5 ${ADD_USAGE}`,
      keys,
    ],
    [`${FORGET_TERMS} ${LISTED}`, keys],
    [
      // `json_each` would write a row out as text again for each mention of `value`.
      `WITH task AS MATERIALIZED (SELECT value FROM json_each(?1))
       INSERT INTO tasks SELECT
         ifnull(${OWN_SEQ}, (SELECT ifnull(max(seq) + 1, value ->> 0) FROM tasks WHERE ${IN_MILLISECOND}) + (value ->> 2)),
         value ->> 1, ?2, ?3, value ->> 3, value ->> 4, value ->> 5, value ->> 6
       FROM task WHERE true
       ON CONFLICT DO UPDATE SET terms = excluded.terms, usage = excluded.usage, json = excluded.json`,
      JSON.stringify(rows),
      agent,
      caller,
    ],
    [`INSERT INTO search (rowid, terms) SELECT seq, terms FROM tasks WHERE ${LISTED} ORDER BY seq`, keys],
    [
      `INSERT INTO usage SELECT value ->> 1, ?2, ?3, value ->> 0, value ->> 2,
         ${USAGE_AMOUNTS.map((_, at) => `value ->> '$[3][${at}]'`).join(", ")}
       FROM json_each(?1) WHERE true ${ADD_USAGE}`,
      JSON.stringify([...totals.values()]),
      agent,
      caller,
    ],
  ];
}

const ERASED_AT_ONCE = 10_000;

/** Takes a caller out of the index. What they spent stays in the totals, under no name. */
export async function eraseFromIndex(env: Env, caller: string): Promise<void> {
  // The table has no index of callers, so their tasks are found by their term.
  const find = `SELECT rowid FROM search WHERE search MATCH ? LIMIT ${ERASED_AT_ONCE}`;
  const found = "seq IN (SELECT value FROM json_each(?))";
  for (let isFull = true; isFull; ) {
    const rows = await query<{ rowid: number }>(env, find, termOf("caller", caller));
    const seqs = JSON.stringify(rows.map(({ rowid }) => rowid));
    await transact(env, [
      [`${FORGET_TERMS} ${found}`, seqs],
      [`DELETE FROM tasks WHERE ${found}`, seqs],
    ]);
    isFull = rows.length === ERASED_AT_ONCE;
  }
  await transact(env, [
    [
      `INSERT INTO usage SELECT day, agent, '', tenant, model, ${USAGE_AMOUNTS.join(", ")}
       FROM usage WHERE caller = ?1 ${ADD_USAGE}`,
      caller,
    ],
    ["DELETE FROM usage WHERE caller = ?1", caller],
    [
      "UPDATE audit SET detail = NULL WHERE action != 'caller.erase' AND instr(detail, ?1)",
      JSON.stringify(caller),
    ],
  ]);
}
