// What keeps a task from piling onto a server that is busy or down.
import { FlotillaError } from "../../base/core/errors.ts";
import { isOutage } from "./failures.ts";
import type { Link } from "./link.ts";
import { until } from "./memo.ts";

const FAILURES_TO_OPEN = 5;
const OPEN_MS = 5000;

/** The circuit breaker. It is each caller's own, so nobody can shut a server off for the others. */
export async function throughBreaker<T>({ server, step, memo }: Link, work: () => Promise<T>): Promise<T> {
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
      memo.tools = undefined;
    } else if (!step.signal.aborted) memo.failures = 0;
    throw error;
  }
}

/** By server. A slot expires, because an object that is reset never gets to give its slots back. */
const inFlight = new Map<string, Set<{ expiresAt: number }>>();

/** The concurrency limit. `work` calls `renew` whenever the server shows that it is still at it. */
export async function inSlot<T>({ server, step }: Link, work: (renew: () => void) => Promise<T>): Promise<T> {
  const slots = inFlight.get(server.name) ?? new Set();
  inFlight.set(server.name, slots);
  const slot = { expiresAt: 0 };
  const renew = () => {
    slot.expiresAt = Date.now() + server.timeoutMs;
  };
  const take = () => {
    for (const held of slots) if (held.expiresAt < Date.now()) slots.delete(held);
    if (slots.size >= server.concurrency) return false;
    renew();
    slots.add(slot);
    return true;
  };
  try {
    await until(take, step.signal);
    return await work(renew);
  } finally {
    slots.delete(slot);
  }
}
