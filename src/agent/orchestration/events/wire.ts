// The publishing step keeps the event, and names it on the Queue again and again until the hub reports back.
import type { Failure } from "../../../base/core/errors.ts";
import type { Caller } from "../../../base/protocol/caller.ts";
import type { ParentRef, Usage } from "../../../base/protocol/metadata.ts";
import type { CallContext } from "../../../base/protocol/operations.ts";
import type { Part } from "../../../base/protocol/types.ts";
import type { EventSource } from "./subscribe.ts";

export interface SavedEvent {
  source: EventSource;
  broadcast: boolean;
  parts: Part[];
  context: Pick<CallContext, "traceparent" | "chain" | "deadline">;
  /** For all subscribers together. */
  budget: Usage;
}

export interface EventNotice {
  type: "event";
  caller: Caller;
  publisher: ParentRef;
  /** Subscribers that an earlier delivery has dealt with. */
  earlier?: Published;
}

export interface Published {
  started: { agent: string; taskId: string }[];
  /** Subscribers that would not take it, such as one that the work has passed through already. */
  refused: { agent: string; failure: Failure }[];
}

export interface Receipt extends Published {
  /** Agents that could not be reached, and may be subscribers. */
  pending: string[];
  at: number;
}

/** The same at every delivery, which is what keeps a second one from starting a second task. */
export function messageIdOf({ id }: EventSource): string {
  return `event-${id}`;
}
