import {
  type CallToolResult,
  type InputRequiredResult,
  isInputRequiredResult,
  type StandardSchemaV1,
} from "@modelcontextprotocol/server";
import { forCaller, withoutSecrets } from "../../base/core/disclosure.ts";
import { type Failure, FlotillaError, messageOf, toFailure } from "../../base/core/errors.ts";
import { digest, randomHex } from "../../base/core/hash.ts";
import { LIMITS } from "../../base/core/limits.ts";
import { logEvent } from "../../base/core/log.ts";
import { parseTraceparent } from "../../base/protocol/traceparent.ts";
import { type Commit, database, once } from "./once.ts";
import { toToolError, toToolResult } from "./results.ts";
import type { Call, HostedTool } from "./types.ts";
import { IDEMPOTENCY_KEY } from "./wire.ts";

/** Strangers share one caller, so only a key that is hard to hit by chance keeps their calls apart. */
const STRANGER_KEY_LENGTH = 16;

/** The key that the client sent, if any. It is not yet scoped. */
export function sentKey({ mcp, caller }: Pick<Call, "mcp" | "caller">): string | undefined {
  const key = mcp._meta?.[IDEMPOTENCY_KEY];
  if (key === undefined) return undefined;
  const shortest = caller.stranger ? STRANGER_KEY_LENGTH : 1;
  if (typeof key === "string" && key.length >= shortest && key.length <= LIMITS.idLength) return key;
  throw new FlotillaError(
    "invalid_params",
    `_meta["${IDEMPOTENCY_KEY}"] must be text of ${shortest} to ${LIMITS.idLength} characters.`,
    "Send a UUID.",
  );
}

export interface Invocation {
  /** The server's name and the tool's. */
  scope: string[];
  tool: HostedTool;
  /** As the schema gave it, and as it was sent. Defaults and transforms may differ between attempts. */
  input: unknown;
  sent: unknown;
}

export async function callTool(
  { scope, tool, input, sent }: Invocation,
  call: Call,
): Promise<CallToolResult | InputRequiredResult> {
  try {
    const key = sentKey(call) ?? crypto.randomUUID();
    // With `sibling` in it, a caller cannot claim from outside a key that their agent is about to use.
    const idempotencyKey = digest(JSON.stringify([...scope, call.caller.id, call.sibling, key]));
    const run = async (commit: Commit) => {
      const value = await tool.run(input as never, {
        ...call,
        idempotencyKey,
        commit: committer(commit, tool.output),
      });
      return isInputRequiredResult(value) ? value : toToolResult(value, tool.output);
    };
    if (typeof tool.deduplicate !== "object") return await run(refuseCommit);
    return await once(database(call.env, tool.deduplicate.d1), idempotencyKey, sent ?? {}, run);
  } catch (error) {
    return toToolError(failureOf(error, scope, call));
  }
}

function committer(commit: Commit, output: StandardSchemaV1 | undefined) {
  return async <Result>(writes: D1PreparedStatement[], result: Result) => {
    await commit(writes, await toToolResult(result, output));
    return result;
  };
}

function refuseCommit(): never {
  throw new FlotillaError(
    "invalid_definition",
    "The tool called commit, but names no database to record the call in.",
    'Give it deduplicate: { d1: "<binding>" }.',
  );
}

function failureOf(error: unknown, scope: string[], { traceparent, env, caller, sibling }: Call): Failure {
  if (error instanceof FlotillaError) return withoutSecrets(toFailure(error), env);
  const { traceId = randomHex(32) } = parseTraceparent(traceparent);
  logEvent("error", "tool_failed", { traceId, tool: scope.join("/"), error });
  const next = "If it keeps failing, look in the tool server's log.";
  const failure = { code: "tool_error", message: messageOf(error), next, retryable: true };
  return forCaller(failure, env, { stranger: caller.stranger && !sibling, traceId });
}
