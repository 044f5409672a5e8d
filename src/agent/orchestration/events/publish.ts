import { FlotillaError } from "../../../base/core/errors.ts";
import { digest } from "../../../base/core/hash.ts";
import { logEvent } from "../../../base/core/log.ts";
import { MINUTE } from "../../../base/core/time.ts";
import { type Sendable, toParts } from "../../../base/protocol/content.ts";
import type { Usage } from "../../../base/protocol/metadata.ts";
import { parseTraceparent } from "../../../base/protocol/traceparent.ts";
import { kernelOf } from "../../../kernel/run/internal.ts";
import type { TaskContext } from "../../../kernel/run/types.ts";
import { pollMs } from "../board/client.ts";
import { invalidArgument, wholeNumber } from "../checks.ts";
import { excerpt } from "../member.ts";
import { type EventSource, TOPIC, TOPIC_RULE } from "./subscribe.ts";
import { type EventNotice, messageIdOf, type Published, type Receipt, type SavedEvent } from "./wire.ts";

const EVENT_BUDGET: Usage = { steps: 100, tokens: 50_000, timeMs: 5 * MINUTE };

export interface PublishOptions {
  /** What all subscribers may spend together. It comes out of this task's budget, and takes half at most. */
  budget?: Partial<Usage>;
  /** How long to keep trying; 10 minutes by default. */
  timeoutMs?: number;
}

function undelivered(topic: string, receipt: Receipt | undefined): FlotillaError {
  const started = receipt?.started.map(({ agent }) => agent).join(", ") || "no agent";
  return new FlotillaError(
    "event_undelivered",
    receipt
      ? `The event "${topic}" reached ${started}, but not ${receipt.pending.join(", ")}.`
      : `The hub did not confirm the event "${topic}".`,
    receipt ? "Check that those agents are running." : "Check that the hub lists events() under use.",
  );
}

async function send(
  task: TaskContext,
  { topic, broadcast }: { topic: string; broadcast: boolean },
  content: Sendable,
  { budget, timeoutMs = 10 * MINUTE }: PublishOptions,
): Promise<Published> {
  if (!TOPIC.test(topic)) throw invalidArgument(`The topic "${excerpt(topic, 128)}" must be ${TOPIC_RULE}.`);
  wholeNumber("timeoutMs", timeoutMs, 1);
  const wanted = { ...EVENT_BUDGET, ...budget };
  for (const [name, amount] of Object.entries(wanted)) wholeNumber(`budget.${name}`, amount, 0);
  const queue = task.env.PUSH as Queue<EventNotice> | undefined;
  if (!queue) {
    throw new FlotillaError(
      "not_bound",
      "Events travel on the fleet's Queue, which is not bound to this Worker.",
      "Add the queue producer PUSH to its wrangler.toml.",
    );
  }
  const parts = toParts(content);

  return kernelOf(task).step(
    `${broadcast ? "broadcast" : "publish"} ${topic}`,
    async (step) => {
      const receipt = step.woken as Receipt | undefined;
      const earlier = receipt && { started: receipt.started, refused: receipt.refused };
      if (earlier && receipt.pending.length === 0) {
        step.annotate({
          "flotilla.event.started": earlier.started,
          "flotilla.event.refused": earlier.refused,
        });
        return earlier;
      }
      const leftMs = step.startedAt + timeoutMs - Date.now();
      if (leftMs <= 0) throw undelivered(topic, receipt);
      const pauseMs = pollMs(step, 2000);
      // Woken by a partial receipt: sending again at once would spin for as long as an agent is down.
      if (receipt && Date.now() - receipt.at < pauseMs / 2) step.wait(Math.min(pauseMs, leftMs));

      const { caller, parent, ...context } = step.context;
      if (step.saved === undefined) {
        const source = { id: digest(step.idempotencyKey), topic, from: task.agent };
        step.save({
          source,
          broadcast,
          parts,
          context,
          budget: step.setAside(wanted, messageIdOf(source)),
        } satisfies SavedEvent);
      }
      // A Queue that refuses is treated as one that drops.
      await queue.send({ type: "event", caller, publisher: parent, earlier }).catch((error) => {
        const { traceId } = parseTraceparent(context.traceparent);
        logEvent("warn", "event_not_queued", { traceId, taskId: task.id, topic, error });
      });
      return step.wait(Math.min(pauseMs, leftMs));
    },
    { input: parts },
  );
}

/** Starts a task in every agent that subscribes to `topic`, and resolves once each has one. */
export function publish(task: TaskContext, topic: string, content: Sendable, options: PublishOptions = {}) {
  return send(task, { topic, broadcast: false }, content, options);
}

/** Like `publish`, but reaches every other agent that takes events, whatever its topics. */
export function broadcast(task: TaskContext, topic: string, content: Sendable, options: PublishOptions = {}) {
  return send(task, { topic, broadcast: true }, content, options);
}

/** The event that started this task, if one did. */
export function eventOf(task: TaskContext): EventSource | undefined {
  const event = task.metadata.event as EventSource | undefined;
  return event?.from !== undefined && event.from === task.chain.at(-1) ? event : undefined;
}
