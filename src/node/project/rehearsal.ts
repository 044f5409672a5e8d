// Replays the open tasks of a running agent under the code of a local one, and says which would not go on.
import { randomBytes } from "node:crypto";
import pLimit from "p-limit";
import pRetry from "p-retry";
import { messageOf } from "../../base/core/errors.ts";
import { flotillaOf } from "../../base/protocol/metadata.ts";
import type { Operations, Rehearsal, TaskExport } from "../../base/protocol/operations.ts";
import { VERIFY_CALLER } from "../../base/protocol/verify.ts";
import { RpcError } from "./rpc-error.ts";
import type { RuntimeOptions } from "./runtime.ts";

export interface Endpoint {
  /** The agent's address. */
  url: string;
  key: string | undefined;
}

export interface Report {
  tasks: number;
  /** One for each cause. `stops` if the new code would hold tasks that are not held now, or might. */
  findings: { text: string; stops: boolean }[];
}

const OBJECTS_AT_ONCE = 16;
/** A replay waits seconds before it calls a task held, so tasks share requests, and requests overlap. */
const BATCHES_AT_ONCE = 16;
const BATCH_TASKS = 500;
const BATCH_LENGTH = 4_000_000;

const OUTCOMES = {
  held: { text: "would be held", stops: true },
  "has-effects": { text: "cannot be rehearsed", stops: true },
  "stays-held": { text: "would stay held", stops: false },
  "asks-again": { text: "would ask again", stops: false },
};

/** The same Workers, which also accept `key` as an operator's. */
export function withOperator({ workers, settings }: Pick<RuntimeOptions, "workers" | "settings">) {
  const key = randomBytes(24).toString("hex");
  const extended = workers.map((each) => {
    const { API_KEYS = "", ROLES = "" } = { ...each.worker.options.bindings, ...settings, ...each.settings };
    const added = { API_KEYS: `${API_KEYS},flotilla:${key}`, ROLES: `${ROLES},flotilla:operator` };
    return { ...each, settings: { ...each.settings, ...added } };
  });
  return { workers: extended, settings, key };
}

export async function replayLogs(agent: Endpoint, tasks: TaskExport[]): Promise<Rehearsal[]> {
  const answer = await request(agent, "/logs/rehearse", JSON.stringify({ tasks }));
  return (JSON.parse(answer) as Operations["Rehearse"][1]).rehearsals;
}

/** `objects` are the ids of the Durable Objects of `from`. Throws an `RpcError` if that agent refuses. */
export async function rehearseAgent(
  name: string,
  { from, objects, under }: { from: Endpoint; objects: string[]; under: Endpoint },
): Promise<Report> {
  const causes = new Map<string, { count: number; stops: boolean }>();
  let batch = { tasks: [] as TaskExport[], length: 0 };
  let total = 0;
  const replayBatch = async () => {
    const { tasks } = batch;
    batch = { tasks: [], length: 0 };
    total += tasks.length;
    const rehearsals = await replayLogs(under, tasks).catch((cause) => {
      throw new Error(`The new code does not replay them: ${messageOf(cause)}`, { cause });
    });
    for (const [index, rehearsal] of rehearsals.entries()) {
      if (rehearsal.verdict === "fits") continue;
      const { verdict, message } = rehearsal;
      const { text, stops } = OUTCOMES[verdict === "held" && isHeld(tasks[index]) ? "stays-held" : verdict];
      const cause = `${text}: ${message.replace(/^\w/, (first) => first.toLowerCase())}`;
      causes.set(cause, { count: (causes.get(cause)?.count ?? 0) + 1, stops });
    }
  };
  // One that failed stays, so that the next wait throws its error.
  const replays = new Set<Promise<unknown>>();
  const startBatch = async () => {
    const replay: Promise<unknown> = replayBatch().then(() => replays.delete(replay));
    replay.catch(() => {});
    replays.add(replay);
    while (replays.size >= BATCHES_AT_ONCE) await Promise.race(replays);
  };
  const limit = pLimit(OBJECTS_AT_ONCE);
  const read = async (object: string) => {
    for (let after: number | undefined = 0; after !== undefined; ) {
      const answer = await request(from, `/logs/open/${object}?after=${after}`);
      const page: Operations["ExportOpenTasks"][1] = JSON.parse(answer);
      batch.tasks.push(...page.tasks.filter((task) => !isVerifiers(task)));
      batch.length += answer.length;
      after = page.next;
      if (batch.tasks.length >= BATCH_TASKS || batch.length >= BATCH_LENGTH) await startBatch();
    }
  };
  await limit.map(objects, read).finally(() => limit.clearQueue());
  if (batch.tasks.length > 0) await startBatch();
  await Promise.all(replays);
  const findings = [...causes]
    .sort(([, a], [, b]) => b.count - a.count)
    .map(([cause, { count, stops }]) => ({ text: `${name}: ${waitingTasks(count)} ${cause}`, stops }));
  return { tasks: total, findings };
}

export function waitingTasks(count: number): string {
  return `${count} waiting task${count === 1 ? "" : "s"}`;
}

/** The agent's own `run` never sees the tasks of `flotilla verify`. */
function isVerifiers({ entries: [first] }: TaskExport): boolean {
  return first?.type === "created" && first.caller.id === VERIFY_CALLER;
}

function isHeld(task: TaskExport | undefined): boolean {
  const message = task?.entries.findLast((entry) => entry.type === "status")?.message;
  return message !== undefined && flotillaOf(message).held !== undefined;
}

function request({ url, key }: Endpoint, path: string, body?: string): Promise<string> {
  const attempt = async () => {
    const response = await fetch(url + path, {
      method: body ? "POST" : "GET",
      headers: key ? { authorization: `Bearer ${key}` } : {},
      body,
      signal: AbortSignal.timeout(60_000),
    }).catch((cause) => {
      throw new Error(`${url} does not answer: ${messageOf(cause.cause ?? cause)}.`, { cause });
    });
    if (!response.ok) throw new RpcError(response.status, await response.text());
    return response.text();
  };
  const mayPass = (error: Error) =>
    !(error instanceof RpcError) || error.status === 429 || error.status >= 500;
  return pRetry(attempt, { retries: body ? 0 : 2, shouldRetry: ({ error }) => mayPass(error) });
}
