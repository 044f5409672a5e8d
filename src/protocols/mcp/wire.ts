// What Flotilla adds to MCP between its own Workers. Imports nothing heavy, since clients bundle it too.
import type { CallContext } from "../../base/protocol/operations.ts";

/** Where a sibling sends MCP requests, over its `TOOLS_<NAME>` binding. */
export const TOOLS_URL = "https://tools.fleet/mcp";
/** Where the hub sends them for an outsider whom it has authenticated. Sibling-only tools stay hidden. */
export const VOUCHED_URL = "https://vouched.fleet/mcp";
/** Answers with the `ToolServerDescription` that an outsider may see. */
export const DESCRIBE_URL = "https://vouched.fleet/describe";

/** Trusted at those three URLs of a `Fleet` entrypoint, and nowhere else. */
export const CONTEXT_HEADER = "flotilla-context";

/** In a call's `_meta`: the same for every attempt at one call. */
export const IDEMPOTENCY_KEY = "flotilla/idempotencyKey";
/** In a listed tool's `_meta`: `true` if repeating a call under its key repeats no effect. */
export const DEDUPLICATES = "flotilla/deduplicates";
/** In the `_meta` of a result with `isError`: the `Failure` behind it. */
export const FAILURE = "flotilla/failure";

export function encodeContext(context: CallContext): string {
  return encodeURIComponent(JSON.stringify(context));
}

export function decodeContext(header: string): CallContext {
  return JSON.parse(decodeURIComponent(header));
}
