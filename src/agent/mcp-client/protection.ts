// What keeps a task from piling onto a server that is down.
import { FlotillaError } from "../../base/core/errors.ts";
import { isOutage } from "./failures.ts";
import type { Link } from "./link.ts";
import { serverMemo } from "./memo.ts";

const FAILURES_TO_OPEN = 5;
const OPEN_MS = 5000;

/** The circuit breaker. It is each caller's own, so nobody can shut a server off for the others. */
export async function throughBreaker<T>(link: Link, work: () => Promise<T>): Promise<T> {
  const { server, step, memo } = link;
  // A call that is under way keeps its retries, so a blip fails none of those that it caught.
  if (memo.failures >= FAILURES_TO_OPEN && step.attempt === 1) {
    const retryAfterMs = memo.openUntil - Date.now();
    if (retryAfterMs > 0) {
      throw new FlotillaError(
        "mcp_unavailable",
        `The MCP server "${server.name}" has failed ${memo.failures} times in a row, so it was not called.`,
        `Try again in ${Math.ceil(retryAfterMs / 1000)} s.`,
        { retryAfterMs },
      );
    }
    // This call is the trial. The others stay out until it has shown that the server is back.
    memo.openUntil = Date.now() + OPEN_MS;
  }
  try {
    const result = await work();
    memo.failures = 0;
    return result;
  } catch (error) {
    if (isOutage(error)) {
      memo.failures++;
      memo.openUntil = Date.now() + OPEN_MS;
      serverMemo(link).tools = undefined;
    } else if (!step.signal.aborted) memo.failures = 0;
    throw error;
  }
}
