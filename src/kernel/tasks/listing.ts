// ListTasks: each shard finds its own newest tasks, and the Worker merges them into a page.
import { Buffer } from "node:buffer";
import { FlotillaError } from "../../base/core/errors.ts";
import { type ListTasksRequest, TASK_STATES } from "../../base/protocol/types.ts";
import { shardOfTask } from "./ids.ts";
import { stateCode, TASKS_IN_CONTEXT, type TaskRow, type TaskStore } from "./store.ts";

const DEFAULT_PAGE_SIZE = 50;
/** A page ends early rather than outgrow an isolate's memory. */
const MOST_PAGE_LENGTH = 16_000_000;

type Key = Pick<TaskRow, "id" | "updated">;
type Found = Key & Pick<TaskRow, "size">;

export interface ShardPage {
  found: Found[];
  total: number;
}

export function findPage(store: TaskStore, request: ListTasksRequest): ShardPage {
  const { contextId, status, statusTimestampAfter, pageToken, pageSize = DEFAULT_PAGE_SIZE } = request;
  const since = statusTimestampAfter ? Date.parse(statusTimestampAfter) : 0;
  const cursor = pageToken ? readToken(pageToken) : { updated: Number.MAX_SAFE_INTEGER, id: "" };
  const page: ShardPage = { found: [], total: 0 };
  store.storeProgressTimes();
  const filter = `${contextId ? TASKS_IN_CONTEXT : "tasks"} WHERE state = ? AND updated >= ?`;
  const inContext = contextId ? countByState(store, contextId, since) : undefined;
  // One query for each state lets a single index serve lists with and without that filter.
  for (const state of status ? [status] : TASK_STATES) {
    const values = [...(contextId ? [contextId] : []), stateCode(state), since];
    const count = inContext
      ? (inContext.get(stateCode(state)) ?? 0)
      : since
        ? store.sql.exec<{ count: number }>(`SELECT count(*) count FROM ${filter}`, ...values).one().count
        : store.count([state]);
    if (count === 0) continue;
    const query = `SELECT id, updated, size FROM ${filter} AND (updated, id) < (?, ?)
      ORDER BY updated DESC, id DESC LIMIT ?`;
    page.found.push(...store.sql.exec<Found>(query, ...values, cursor.updated, cursor.id, pageSize + 1));
    page.total += count;
  }
  return { ...page, found: page.found.sort(newestFirst).slice(0, pageSize + 1) };
}

function countByState(store: TaskStore, contextId: string, since: number): Map<number, number> {
  const query = `SELECT state, count(*) FROM ${TASKS_IN_CONTEXT} WHERE updated >= ? GROUP BY state`;
  return new Map(store.sql.exec(query, contextId, since).raw<[number, number]>());
}

export function mergePages(pages: ShardPage[], pageSize = DEFAULT_PAGE_SIZE) {
  const found = pages.flatMap((page) => page.found).sort(newestFirst);
  const chosen: Found[] = [];
  let length = 0;
  for (const task of found.slice(0, pageSize)) {
    length += task.size;
    if (length > MOST_PAGE_LENGTH && chosen.length > 0) break;
    chosen.push(task);
  }
  const last = chosen.at(-1);
  return {
    ids: chosen.map((task) => task.id),
    nextPageToken: last && chosen.length < found.length ? writeToken(last) : "",
    pageSize,
    totalSize: pages.reduce((sum, page) => sum + page.total, 0),
  };
}

function newestFirst(a: Key, b: Key): number {
  return b.updated - a.updated || (a.id < b.id ? 1 : -1);
}

function writeToken({ updated, id }: Key): string {
  return Buffer.from(`${updated} ${id}`).toString("base64url");
}

/** Throws `invalid_params` for one that was not given out. */
export function readToken(token: string): Key {
  const [, updated, id = ""] = /^(\d{1,15}) (.+)$/.exec(Buffer.from(token, "base64url").toString()) ?? [];
  if (shardOfTask(id) !== undefined) return { updated: Number(updated), id };
  throw new FlotillaError(
    "invalid_params",
    "pageToken is not one that ListTasks gave out.",
    "Pass the last page's nextPageToken unchanged, or leave it out.",
  );
}
