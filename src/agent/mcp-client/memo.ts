// What is remembered about servers between calls. It is plain data only: the Durable Objects in an isolate
// share this module, and workerd lets none of them use another's streams, signals or pending promises.
import type { DiscoverResult, Result, Tool } from "@modelcontextprotocol/client";

/** All that it takes to go on talking to a server without a round trip. */
export type Handshake = { discover: DiscoverResult } | Session;

export interface Session {
  initialized: Result;
  sessionId?: string;
}

/** For one server and one credential, and either for one caller or for all whom the server treats alike. */
export interface Memo {
  handshake?: Handshake;
  /** Until then another call is shaking hands, and is worth waiting for. */
  connectingUntil: number;
  /** `length` is that of the list as JSON. */
  tools?: { list: Tool[]; length: number; expiresAt: number };
  /** Failures in a row, and the time before which the breaker lets no call through. */
  failures: number;
  openUntil: number;
  /** The agent's own OAuth tokens. A person's are kept with the conversation. */
  grant?: unknown;
}

const MAX_MEMOS = 500;
/** Of all lists together. A large server's is half a megabyte, and an isolate has 128 MB. */
const MAX_TOOLS_LENGTH = 8_000_000;
const memos = new Map<string, Memo>();

export function memoFor(key: string): Memo {
  const memo = memos.get(key) ?? { connectingUntil: 0, failures: 0, openUntil: 0 };
  // A Map keeps the order of insertion, so its first key is the least recently used.
  memos.delete(key);
  memos.set(key, memo);
  if (memos.size > MAX_MEMOS) memos.delete(memos.keys().next().value as string);
  return memo;
}

/** The memo that holds the handshake and the tools. A 2026 server has no sessions, so its callers share them. */
export function serverMemo({ memo, commonMemo }: { memo: Memo; commonMemo: Memo }): Memo {
  return commonMemo.handshake && "discover" in commonMemo.handshake ? commonMemo : memo;
}

/** Drops the least recently used lists to make room. */
export function keepTools(memo: Memo, list: Tool[], expiresAt: number): void {
  memo.tools = undefined;
  const length = JSON.stringify(list).length;
  let room = MAX_TOOLS_LENGTH - length;
  for (const other of [...memos.values()].reverse()) {
    room -= other.tools?.length ?? 0;
    if (room < 0) other.tools = undefined;
  }
  memo.tools = { list, length, expiresAt };
}

/** Polls, since the call that is waited for may belong to another object. */
export async function until(ready: () => boolean, signal: AbortSignal): Promise<void> {
  for (let pauseMs = 5; !ready(); pauseMs = Math.min(pauseMs * 2, 200)) {
    await scheduler.wait(pauseMs, { signal });
  }
}
