import type { Env } from "../../base/core/env.ts";
import type { AgentClient, CallContext } from "../../base/protocol/operations.ts";

/**
 * An agent outside the fleet, listed under `delegates`. Its client answers `DescribeAgent`, `SendMessage`,
 * `SendStreamingMessage`, `SubscribeToTask`, `GetTask`, `CancelTask` and `WatchTask` as a sibling does.
 * `WatchTask` may do nothing, since a waiting parent also polls.
 */
export interface Peer {
  connect(env: Env, context: CallContext): AgentClient;
}
