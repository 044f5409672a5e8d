// What is remembered about servers between calls. It is plain data only: the Durable Objects in an isolate
// share this module, and workerd lets none of them use another's streams, signals or pending promises.
import type { DiscoverResult, Result, Tool } from "@modelcontextprotocol/client";

/** All that it takes to go on talking to a server without a round trip. */
export type Handshake = { discover: DiscoverResult } | Session;

export interface Session {
  initialized: Result;
  sessionId?: string;
}

/** For one server, one caller and one credential. */
export interface Memo {
  handshake?: Handshake;
  /** Until then another call is shaking hands, and is worth waiting for. */
  connectingUntil: number;
  tools?: { list: Tool[]; expiresAt: number };
  /** Failures in a row, and the time before which the breaker lets no call through. */
  failures: number;
  openUntil: number;
  /** The agent's own OAuth tokens. A person's are kept with the conversation. */
  grant?: unknown;
}

const MAX_MEMOS = 500;
const memos = new Map<string, Memo>();

export function memoFor(key: string): Memo {
  const memo = memos.get(key) ?? { connectingUntil: 0, failures: 0, openUntil: 0 };
  // A Map keeps the order of insertion, so its first key is the least recently used.
  memos.delete(key);
  memos.set(key, memo);
  if (memos.size > MAX_MEMOS) memos.delete(memos.keys().next().value as string);
  return memo;
}

/** Polls, since the call that is waited for may belong to another object. */
export async function until(ready: () => boolean, signal: AbortSignal): Promise<void> {
  for (let pauseMs = 5; !ready(); pauseMs = Math.min(pauseMs * 2, 200)) {
    await scheduler.wait(pauseMs, { signal });
  }
}
