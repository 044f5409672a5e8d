import type { Env } from "../../../base/core/env.ts";
import { FlotillaError, toFailure } from "../../../base/core/errors.ts";
import { boundNames, sibling } from "../../../base/fleet/bindings.ts";
import { describeAgent } from "../../../base/fleet/descriptions.ts";
import type { HubFeature } from "../../../base/fleet/hub-feature.ts";
import type { Caller } from "../../../base/protocol/caller.ts";
import { flotillaOf } from "../../../base/protocol/metadata.ts";
import type { AgentDescription, CallContext } from "../../../base/protocol/operations.ts";
import { takes } from "./subscribe.ts";
import { type EventNotice, messageIdOf, type Receipt, type SavedEvent } from "./wire.ts";

function cardOf(env: Env, caller: Caller, name: string): Promise<AgentDescription | undefined> {
  return describeAgent(name, () => sibling(env, name, { caller })).catch(() => undefined);
}

async function start(env: Env, agent: string, context: CallContext, event: SavedEvent): Promise<string> {
  const { task, message } = await sibling(env, agent, context).call("SendMessage", {
    message: { messageId: messageIdOf(event.source), role: "ROLE_USER", parts: event.parts },
    metadata: { event: event.source },
    configuration: { returnImmediately: true, historyLength: 0 },
  });
  const { failure } = flotillaOf(task?.status.message);
  if (failure && task?.status.state === "TASK_STATE_REJECTED") {
    throw FlotillaError.from({ ...failure, retryable: false });
  }
  return task?.id ?? message?.taskId ?? "";
}

async function deliver({ caller, publisher, earlier }: EventNotice, env: Env): Promise<void> {
  const origin = sibling(env, publisher.agent, { caller });
  const step = { id: publisher.taskId, step: publisher.step };
  const event = await origin.call("GetSaved", step).then(
    ({ value }) => value as SavedEvent | undefined,
    (error) => (toFailure(error).code === "task_not_found" ? undefined : Promise.reject(error)),
  );
  if (!event) return;

  const names = boundNames(env, "AGENT").filter((name) => !event.broadcast || name !== publisher.agent);
  const agents = await Promise.all(
    names.map(async (name) => ({ name, card: await cardOf(env, caller, name) })),
  );
  // One that cannot be asked is counted in, so that the shares never add up to more than the whole.
  const audience = agents.filter(({ card }) => !card || takes(card, event.source, event.broadcast));
  const share = (amount: number) => Math.floor(amount / audience.length);
  const { steps, tokens, timeMs } = event.budget;
  const budget = { steps: share(steps), tokens: share(tokens), timeMs: share(timeMs) };

  const { started = [], refused = [] } = earlier ?? {};
  const done = new Set([...started, ...refused].map(({ agent }) => agent));
  const pending: string[] = [];
  await Promise.all(
    audience.map(async ({ name: agent, card }) => {
      if (done.has(agent)) return;
      if (!card) return pending.push(agent);
      try {
        started.push({ agent, taskId: await start(env, agent, { ...event.context, caller, budget }, event) });
      } catch (error) {
        const failure = toFailure(error);
        if (failure.retryable || failure.code === "rate_limited") pending.push(agent);
        else refused.push({ agent, failure });
      }
    }),
  );
  for (const list of [started, refused]) list.sort((a, b) => a.agent.localeCompare(b.agent));
  await origin.call("WakeTask", {
    ...step,
    value: { started, refused, pending, at: Date.now() } satisfies Receipt,
  });
}

/** Has the hub deliver the events that agents publish. */
export function events(): HubFeature {
  return { queue: { event: deliver } };
}
