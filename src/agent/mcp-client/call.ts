// A tool call as a step, and the sharing of identical read-only calls within a task.

import { digest } from "../../base/core/hash.ts";
import { canonicalJson } from "../../base/core/json.ts";
import { Content } from "../../base/protocol/content.ts";
import type { Part } from "../../base/protocol/types.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import type { Definition } from "./definition.ts";
import { type Link, toolStep } from "./link.ts";
import { forgetReads, readsOf } from "./reads.ts";
import { settleDoubt } from "./rounds.ts";
import { callTool, describe, findTool } from "./tools.ts";
import type { CallOptions } from "./types.ts";

/** Long enough for parallel branches and a model's turns; short enough that a poll sees a change. */
const SHARE_MS = 30_000;
/** A trace gets a copy of a value only up to this size. The step's result holds all of it. */
const MAX_TRACED_CHARS = 8000;

export async function call(
  server: Definition,
  task: TaskContext,
  name: string,
  args: object,
  { timeoutMs = server.timeoutMs, fresh, onQuestion, repeatable }: CallOptions,
): Promise<Part[]> {
  const shared = readsOf(task, server);
  const key = digest(canonicalJson([name, args]));

  const work = async (link: Link): Promise<{ parts: Part[]; readAt?: number }> => {
    link.step.annotate({ "gen_ai.tool.name": name, "gen_ai.tool.call.arguments": traced(args) });
    // Before the tool is looked up: if the server is down now, a call that may have run would be reported as failed.
    settleDoubt(link.step);
    const tool = await findTool(link, name);
    const { readOnly } = describe(tool);
    const earlier = readOnly && !fresh ? shared.get(key) : undefined;
    const known = earlier && Date.now() - earlier.at < SHARE_MS && (await earlier.parts);
    const at = known ? earlier.at : Date.now();
    const calling = known ? Promise.resolve(known) : callTool(link, tool, args, repeatable);
    if (readOnly) shared.set(key, { at, parts: calling.catch(() => undefined) });
    const parts = await calling;
    const result = traced(new Content(parts));
    link.step.annotate({ "gen_ai.tool.call.result": result, ...(known && { "flotilla.mcp.shared": true }) });
    return { parts, readAt: readOnly ? at : undefined };
  };

  let wrote = true;
  try {
    const label = `${server.name}.${name}`;
    const { parts, readAt } = await toolStep({ ...server, timeoutMs, onQuestion }, task, label, args, work);
    wrote = readAt === undefined;
    // A replay runs no `work`, so it shares what it finds recorded.
    if (readAt !== undefined && (shared.get(key)?.at ?? 0) < readAt) {
      shared.set(key, { at: readAt, parts: Promise.resolve(structuredClone(parts)) });
    }
    return parts;
  } finally {
    if (wrote) forgetReads(task, server);
  }
}

function traced(value: object): unknown {
  const json = JSON.stringify(value);
  return json.length > MAX_TRACED_CHARS ? `(${json.length} characters)` : JSON.parse(json);
}
