import {
  Client,
  type ElicitRequestParams,
  type ElicitResult,
  type RequestOptions,
} from "@modelcontextprotocol/client";
import { isStale } from "./failures.ts";
import { httpOver } from "./http.ts";
import type { Link } from "./link.ts";
import { type Handshake, serverMemo, until } from "./memo.ts";
import { SessionTransport } from "./transport.ts";

export type Work<T> = (client: Client, options: RequestOptions) => Promise<T>;

export interface ConnectionOptions {
  accessToken?: string;
  /** Answers a 2025 server's question. A throw cancels the call, and comes out of `connected`. */
  onElicit?(params: ElicitRequestParams): ElicitResult;
}

const HANDSHAKE_WAIT_MS = 3000;

/** Runs `work` with a client of its own, which costs no request once the server is known. */
export async function connected<T>(link: Link, options: ConnectionOptions, work: Work<T>): Promise<T> {
  const { memo, step } = link;
  for (let renewed = false; ; renewed = true) {
    const waitUntil = memo.connectingUntil;
    await until(() => Date.now() >= Math.min(waitUntil, memo.connectingUntil), step.signal);
    const known = serverMemo(link);
    const { handshake } = known;
    try {
      return await attempt(link, handshake, options, work);
    } catch (error) {
      if (!handshake || renewed || !isStale(error)) throw error;
      if (known.handshake === handshake) known.handshake = known.tools = undefined;
    }
  }
}

async function attempt<T>(
  link: Link,
  handshake: Handshake | undefined,
  { accessToken, onElicit }: ConnectionOptions,
  work: Work<T>,
): Promise<T> {
  const { server, task, step, memo } = link;
  // The SDK wraps or swallows what goes wrong beneath it, so the cause travels as this signal's reason.
  const stop = new AbortController();
  const signal = AbortSignal.any([step.signal, stop.signal]);
  const http = httpOver(link, accessToken, (error) => stop.abort(error));
  const session = handshake && "initialized" in handshake ? handshake : undefined;
  const transport = new SessionTransport(link.url, http.fetch, session, (error) => stop.abort(error));
  const client = new Client(
    { name: task.agent, version: "1.0.0" },
    {
      capabilities: { elicitation: { form: {}, url: {} } },
      versionNegotiation: { mode: session ? "legacy" : "auto" },
      inputRequired: { autoFulfill: false },
    },
  );
  let asking = false;
  client.setRequestHandler("elicitation/create", ({ params }) => {
    try {
      return onElicit?.(params) ?? { action: "cancel" };
    } catch (error) {
      asking = true;
      stop.abort(error);
      // Any answer, even a refusal, would let the tool go on without the person.
      return new Promise<never>(() => {});
    }
  });
  client.setNotificationHandler("notifications/tools/list_changed", () => {
    serverMemo(link).tools = undefined;
  });

  const options = { signal, timeout: server.timeoutMs };
  // The version probe takes no signal, and ends only when its transport closes.
  const abandon = () => void transport.close();
  signal.addEventListener("abort", abandon);
  try {
    if (!handshake && !server.listen) memo.connectingUntil = Date.now() + HANDSHAKE_WAIT_MS;
    const known = handshake && "discover" in handshake ? handshake.discover : undefined;
    await client
      .connect(transport, { ...options, prior: known && { kind: "modern", discover: known } })
      .finally(() => {
        signal.removeEventListener("abort", abandon);
        if (!handshake) memo.connectingUntil = 0;
      });
    const discover = client.getDiscoverResult();
    if (discover) link.commonMemo.handshake ??= { discover };
    else if (!server.listen) memo.handshake ??= transport.begun;
    else {
      // The SDK opens the stream without waiting for it, and a server drops what it sends before then.
      await scheduler.wait(0);
      await Promise.race([http.listening, scheduler.wait(HANDSHAKE_WAIT_MS)]);
    }
    return await work(client, options);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    // A session that no later call will use is ended, unless that would fail a question that is still open.
    await transport.close(!asking && transport.begun !== undefined && transport.begun !== memo.handshake);
  }
}
