// What keeps a fleet from looping: the chain of agents, and a deadline and budget that only ever tighten.
import { type Env, setting } from "../../base/core/env.ts";
import type { Failure } from "../../base/core/errors.ts";
import type { Created } from "../../base/protocol/entries.ts";
import { flotillaOf } from "../../base/protocol/metadata.ts";
import type { CallContext } from "../../base/protocol/operations.ts";
import { isInterrupted, type Message } from "../../base/protocol/types.ts";
import { MEASURES, readUsage } from "../../base/protocol/usage.ts";
import type { Host } from "../run/scope.ts";
import type { TaskRecord } from "../tasks/record.ts";

const LONGEST_CHAIN = 100;

function fleetSuffix(env: Env): string {
  const host = URL.parse(setting(env, "PUBLIC_URL") ?? "")?.host;
  return host ? `@${host}` : "";
}

/** Another fleet may have an agent of the same name, so names that leave this one carry its address. */
export function chainForOutside(chain: string[], env: Env): string[] {
  return chain.map((name) => (name.includes("@") ? name : name + fleetSuffix(env)));
}

/** The trusted context's guards, tightened by whatever the message itself asks for. */
export function guardsOf(
  { agent, env }: Host,
  context: CallContext,
  message: Message,
): Pick<Created, "chain" | "deadline" | "budget"> {
  const asked = flotillaOf(message);
  const claimed = (Array.isArray(asked.chain) ? asked.chain.slice(-LONGEST_CHAIN) : []).map((entry) => {
    const name = typeof entry === "string" ? entry.slice(0, 300) : "?";
    const suffix = fleetSuffix(env);
    return suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
  });
  const budget = asked.budget ? readUsage(asked.budget) : undefined;
  for (const measure of MEASURES) {
    if (budget && context.budget)
      budget[measure] = Math.min(budget[measure] ?? Infinity, context.budget[measure]);
  }
  const deadline = Math.min(
    Date.now() + agent.deadlineMs,
    context.deadline ?? Infinity,
    typeof asked.deadline === "number" ? Math.max(asked.deadline, 1) : Infinity,
  );
  return {
    chain: [...claimed, ...(context.chain ?? [])],
    deadline: Math.ceil(deadline),
    budget: budget ?? context.budget,
  };
}

export function checkChain({ name, maxDepth }: Host["agent"], chain: string[]): Failure | undefined {
  if (chain.length === 0) return undefined;
  const path = [...chain, name].join(" -> ");
  if (chain.includes(name)) {
    const next = "Have one of these agents answer instead of passing the work back.";
    return { code: "loop_detected", message: `This work has already been through ${name}: ${path}.`, next };
  }
  if (chain.length <= maxDepth) return undefined;
  const message = `The work was passed on more than ${maxDepth} times: ${path}.`;
  return { code: "depth_exceeded", message, next: "Delegate less deeply, or raise maxDepth." };
}

/** When an open task fails: at its deadline, or sooner if a caller with no key does not answer it. */
export function expiryOf({ strangers }: Host["agent"], { created, state, updatedAt }: TaskRecord): number {
  const isAbandonable = created.caller.stranger && isInterrupted(state);
  return Math.ceil(Math.min(created.deadline, isAbandonable ? updatedAt + strangers.questionMs : Infinity));
}

export function expired({ deadline }: Created): Failure {
  if (Date.now() < deadline) {
    return { code: "question_expired", message: "Nobody answered in time.", next: "Send the request again." };
  }
  return {
    code: "deadline_exceeded",
    message: `The task was not done by its deadline, ${new Date(deadline).toISOString()}.`,
    next: "Send the request again, or raise deadlineMs.",
  };
}
