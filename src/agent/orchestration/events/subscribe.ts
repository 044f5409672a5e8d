import * as z from "zod/mini";
import { invalidDefinition } from "../../../base/core/errors.ts";
import type { AgentDescription } from "../../../base/protocol/operations.ts";
import type { AgentFeature } from "../../worker/feature.ts";

const URI = "urn:flotilla:events:v1";

export const TOPIC = /^(?=.{1,128}$)[\w-]+(\.[\w-]+)*$/;
export const TOPIC_RULE = "up to 128 letters, digits, hyphens and underscores, in parts joined by dots";

export interface EventSource {
  /** The same for every subscriber. */
  id: string;
  topic: string;
  /** The agent that published it. */
  from: string;
}

const subscription = z.object({ topics: z.array(z.string()), from: z.optional(z.array(z.string())) });

/**
 * Starts a task for each event on one of `topics`. `orders.*` covers all that lies under `orders`, and `*`
 * everything. With no topics it takes broadcasts only. `from` limits whose events it takes.
 */
export function subscribe(topics: string[], { from }: { from?: string[] } = {}): AgentFeature {
  if (!subscription.safeParse({ topics, from }).success) {
    throw invalidDefinition("subscribe", "topics and from must be lists of names.");
  }
  const wrong = topics.find((topic) => topic !== "*" && !TOPIC.test(topic.replace(/\.\*$/, "")));
  if (wrong !== undefined) {
    throw invalidDefinition("subscribe", `"${wrong}" must be ${TOPIC_RULE}, and may end in ".*".`);
  }
  return {
    extensions: [{ uri: URI, description: "The events that start its tasks.", params: { topics, from } }],
  };
}

function covers(pattern: string, topic: string): boolean {
  return pattern.endsWith("*") ? topic.startsWith(pattern.slice(0, -1)) : pattern === topic;
}

export function takes({ extensions }: AgentDescription, event: EventSource, broadcast: boolean): boolean {
  return extensions.some(({ uri, params }) => {
    const { data } = subscription.safeParse(params);
    if (uri !== URI || !data || data.from?.includes(event.from) === false) return false;
    return broadcast || data.topics.some((pattern) => covers(pattern, event.topic));
  });
}
