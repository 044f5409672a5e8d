import { type Failure, FlotillaError } from "../../base/core/errors.ts";
import { type Content, parts, type Sendable } from "../../base/protocol/content.ts";
import type { AgentDescription } from "../../base/protocol/operations.ts";
import { rankAgents } from "../../base/protocol/search.ts";
import type { Answer, FollowOptions, TaskContext } from "../../kernel/run/types.ts";
import { attempt, isRefusal, isStop, type Settled } from "./attempt.ts";
import type { Resource } from "./board/resources.ts";
import { withCapacity } from "./capacity.ts";
import { finiteNumber, invalidArgument, wholeNumber } from "./checks.ts";
import { type ChoiceOptions, chooseTargets, matching } from "./choose.ts";
import { type FailureEscalation, retryOrThrow } from "./escalate.ts";
import { textOf } from "./member.ts";
import { isStanding, STANDING_RULE, type Standing, standingOf } from "./routable.ts";

export interface RouteOptions<Name extends string = string> extends ChoiceOptions<Name>, FollowOptions {
  /** This work's place in line when every capable agent is full. Higher goes first; 0 by default. */
  priority?: number;
  /** Overrides what the agents' cards say. */
  agents?: Record<string, Standing>;
  /** Further tries with each agent; 3 by default. */
  retries?: number;
  /** The pause before the first retry, 500 ms by default. It doubles each time. */
  backoffMs?: number;
  /** Continues a conversation, from an earlier `Answer`. */
  contextId?: string;
  escalation?: FailureEscalation;
}

function closest(agents: AgentDescription[], content: Content): AgentDescription[] {
  const ranked = rankAgents(agents, { text: textOf(content) });
  return ranked.filter(({ score }) => score === ranked[0]?.score).map(({ agent }) => agent);
}

async function capableAgents(
  task: TaskContext,
  content: Content,
  options: RouteOptions,
): Promise<Resource[]> {
  const targets = await chooseTargets(task, content, options);
  const agents = await task.delegates();
  const capable = new Map<string, Standing>();
  for (const target of targets ?? closest(agents, content).map(({ name }) => name)) {
    // A named agent that is down has no card, but is tried all the same: it may come back.
    if (typeof target === "string") capable.set(target, {});
    for (const agent of matching(agents, target)) capable.set(agent.name, standingOf(agent));
  }
  if (capable.size === 0) {
    const sought = targets?.length ? `matches ${JSON.stringify(targets[0])}` : "fits the request";
    throw new FlotillaError(
      "no_capable_agent",
      `No agent ${sought}. Within reach: ${agents.map(({ name }) => name).join(", ") || "none"}.`,
      "Reword the request, add a routing rule, or bind an agent that can do it.",
    );
  }
  return [...capable].map(([name, standing]) => ({ name, ...standing, ...options.agents?.[name] }));
}

/** Delegation itself has already kept trying an agent that it could not reach. */
function isWorthRetrying(failure: Failure): boolean {
  return (failure.code === "child_failed" || failure.code === "child_timeout") && !isStop(failure);
}

async function delegateWithRetries<Data>(
  task: TaskContext,
  agent: string,
  content: Content,
  { retries = 3, backoffMs = 500, timeoutMs, onQuestion, contextId }: RouteOptions,
): Promise<Settled<Answer<Data>>> {
  for (let retry = 0; ; retry++) {
    const outcome = await attempt(() =>
      task.delegate<Data>(agent, content, { timeoutMs, onQuestion, contextId }),
    );
    if (!outcome.failure || !isWorthRetrying(outcome.failure) || retry === retries) return outcome;
    await task.sleep(backoffMs * 2 ** retry);
  }
}

function checkOptions({ retries = 0, backoffMs = 0, priority = 0, agents = {} }: RouteOptions): void {
  wholeNumber("retries", retries, 0);
  wholeNumber("backoffMs", backoffMs, 0);
  finiteNumber("priority", priority);
  if (!Object.values(agents).every(isStanding)) throw invalidArgument(`In agents, ${STANDING_RULE}`);
}

/** Finds the right agent and has it do the work. A failure is retried, then reassigned, then escalated. */
export async function route<Data = unknown, Name extends string = string>(
  task: TaskContext,
  request: Sendable,
  options: RouteOptions<Name> = {},
): Promise<Answer<Data>> {
  checkOptions(options);
  const content = parts(request);
  const seating = {
    priority: options.priority ?? 0,
    isFault: ({ failure }: Settled<Answer<Data>> & { agent: string }) =>
      failure !== undefined && !isRefusal(failure) && !isStop(failure),
  };
  for (;;) {
    let untried = await capableAgents(task, content, options);
    const failures = new Map<string, Failure>();
    while (untried.length > 0) {
      const outcome = await withCapacity(task, untried, seating, async (agent) => ({
        agent,
        ...(await delegateWithRetries<Data>(task, agent, content, options)),
      }));
      if (!outcome.failure) return outcome.value;
      if (isStop(outcome.failure)) throw FlotillaError.from(outcome.failure);
      failures.set(outcome.agent, outcome.failure);
      untried = untried.filter(({ name }) => name !== outcome.agent);
    }
    const [first] = failures.values();
    if (first && failures.values().every(isRefusal)) throw FlotillaError.from(first);
    const reasons = [...failures].map(([agent, { message }]) => `\n- ${agent}: ${message}`).join("");
    const next = "Look at those agents' failed tasks, then send the request again.";
    const message = `Every capable agent failed:${reasons}`;
    await retryOrThrow(task, { code: "route_failed", message, next }, options.escalation);
  }
}
