// An agent's health, from whether it answers and from how its last tasks went.
import type { Env } from "../../base/core/env.ts";
import { toPublicFailure } from "../../base/core/errors.ts";
import { DAY } from "../../base/core/time.ts";
import { boundNames, sibling } from "../../base/fleet/bindings.ts";
import { type Caller, mayCall, RESERVED_PREFIX } from "../../base/protocol/caller.ts";
import type { AgentHealth, IndexedTask } from "../../base/protocol/operator.ts";
import { count } from "../../kernel/trace/format.ts";
import { query } from "../index/database.ts";
import { scopeTerms } from "../index/search.ts";
import { anyOf, endedTerm, FLAGS, stateTerm, termOf } from "../index/terms.ts";

const RECENT_TASKS = 50;
/** `failing` goes by these few, so that it shows soon and clears soon. */
const LATEST_TASKS = 10;
const MOST_COUNTED = 1000;
const MODEL_CODES = ["model_not_configured", "model_failed"];

type Ended = Pick<IndexedTask, "id" | "updatedAt" | "error">;

/** What the agent says is wrong with it. Looking for one conversation reaches its storage too, in one object. */
async function problemsOf(env: Env, agent: string): Promise<{ isDown: boolean; problems: string[] }> {
  const client = sibling(env, agent, { caller: { id: `${RESERVED_PREFIX}health` } });
  try {
    const [{ problems = [] }] = await Promise.all([
      client.call("DescribeAgent", {}),
      client.call("ListTasks", { contextId: "health" }),
    ]);
    return { isDown: false, problems };
  } catch (error) {
    return { isDown: true, problems: [toPublicFailure(error).message] };
  }
}

function judge(
  agent: string,
  own: Awaited<ReturnType<typeof problemsOf>>,
  ended: Ended[],
  held: number,
): AgentHealth {
  const recent = ended
    .filter(({ updatedAt }) => updatedAt > Date.now() - DAY)
    .sort((a, b) => b.updatedAt - a.updatedAt);
  const failed = recent.filter(({ error }) => error);
  const [commonest] = [...Map.groupBy(failed, ({ error }) => error?.origin ?? error?.code).values()].sort(
    (a, b) => b.length - a.length,
  );
  const { id: taskId = "", error } = commonest?.[0] ?? {};
  const latest = recent.slice(0, LATEST_TASKS);
  const lastError = latest[0]?.error;
  const modelProblem = MODEL_CODES.includes(lastError?.code ?? "") ? lastError?.message : undefined;
  const oftenFails = failed.length > 0 && failed.length >= recent.length / 10;
  const mostlyFails = latest.filter(({ error }) => error).length > latest.length / 2;
  const problems = new Set([
    ...own.problems,
    ...(modelProblem ? [modelProblem] : []),
    ...(oftenFails
      ? [`${failed.length} of its last ${count(recent.length, "task")} failed or were rejected.`]
      : []),
    ...(held > 0 ? [`${count(held, "task")} held, for lack of code that fits.`] : []),
  ]);
  const isFailing = mostlyFails || own.problems.length > 0;
  return {
    agent,
    status: own.isDown ? "down" : isFailing ? "failing" : problems.size > 0 ? "degraded" : "healthy",
    problems: [...problems],
    recent: { tasks: recent.length, failed: failed.length },
    commonestError: error && {
      code: error.origin ?? error.code,
      message: error.message,
      count: commonest?.length ?? 0,
      taskId,
    },
    held,
  };
}

export async function readHealth(env: Env, staff: Caller): Promise<AgentHealth[]> {
  const agents = boundNames(env, "AGENT").filter((agent) => mayCall(staff, agent));
  const endedLately = anyOf([endedTerm(Date.now()), endedTerm(Date.now() - DAY)]);
  const matches = agents.map((agent) => {
    const own = [termOf("agent", agent), ...scopeTerms(staff)].join(" AND ");
    return [
      `(${own} AND ${endedLately}) NOT ${anyOf([stateTerm("TASK_STATE_CANCELED"), FLAGS.retried])}`,
      `${own} AND ${FLAGS.held}`,
    ];
  });
  // One statement for all agents, as the Free plan allows a request fifty.
  const sql = `SELECT
    (SELECT json_group_array(json_object('id', last.id, 'updatedAt', last.json ->> 'updatedAt', 'error', last.json -> 'error')) FROM (
      SELECT tasks.id, tasks.json FROM search JOIN tasks ON seq = search.rowid WHERE search MATCH (agent.value ->> 0)
      ORDER BY search.rowid DESC LIMIT ${RECENT_TASKS}) last) ended,
    (SELECT count(*) FROM (SELECT 1 FROM search WHERE search MATCH (agent.value ->> 1) LIMIT ${MOST_COUNTED})) held
    FROM json_each(?) agent ORDER BY agent.key`;
  const [rows, answers] = await Promise.all([
    query<{ ended: string; held: number }>(env, sql, JSON.stringify(matches)),
    Promise.all(agents.map(async (agent) => ({ agent, own: await problemsOf(env, agent) }))),
  ]);
  return answers.map(({ agent, own }, at) => {
    const { ended = "[]", held = 0 } = rows[at] ?? {};
    return judge(agent, own, JSON.parse(ended), held);
  });
}
