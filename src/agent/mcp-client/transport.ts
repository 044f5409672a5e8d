import {
  type FetchLike,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  StreamableHTTPClientTransport,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { repaired } from "./lenient.ts";
import type { Session } from "./memo.ts";

/** How long closing waits for a cancellation to get out. */
const FAREWELL_MS = 1000;

/**
 * Streamable HTTP that lets a new SDK client carry on in a 2025 session that an earlier one began,
 * and that reports a stream which ends without its answer, where the SDK would wait for the time-out.
 */
export class SessionTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  readonly hasPerRequestStream = true;
  /** The session that this transport began, if it began one. */
  begun?: Session;

  readonly #http: StreamableHTTPClientTransport;
  readonly #resumed?: Session;
  readonly #onBroken: (error: Error) => void;
  /** Every client numbers its requests from 0, and ids must not repeat within a session or a call's rounds. */
  readonly #offset = Math.floor(Math.random() * 2 ** 30);
  readonly #unanswered = new Map<RequestId | undefined, string>();
  #cancelling?: Promise<unknown>;

  constructor(url: URL, fetch: FetchLike, resumed: Session | undefined, onBroken: (error: Error) => void) {
    this.#resumed = resumed;
    this.#onBroken = onBroken;
    this.#http = new StreamableHTTPClientTransport(url, { fetch, sessionId: resumed?.sessionId });
    this.#http.onmessage = (message) => this.#receive(message);
    this.#http.onclose = () => this.onclose?.();
  }

  start(): Promise<void> {
    return this.#http.start();
  }

  setProtocolVersion(version: string): void {
    this.#http.setProtocolVersion(version);
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!("method" in message)) return this.#http.send(message, options);
    if ("id" in message) return this.#request(message, options);
    if (message.method === "notifications/initialized" && this.#resumed) return;
    if (message.method !== "notifications/cancelled") return this.#http.send(message, options);
    const params = { ...message.params, requestId: Number(message.params?.requestId) + this.#offset };
    this.#cancelling = this.#http.send({ ...message, params }).catch(() => {});
  }

  async #request(request: JSONRPCRequest, options?: TransportSendOptions): Promise<void> {
    if (request.method === "initialize" && this.#resumed) {
      return this.onmessage?.({ jsonrpc: "2.0", id: request.id, result: this.#resumed.initialized });
    }
    const id = typeof request.id === "number" ? request.id + this.#offset : request.id;
    const meta = request.params?._meta;
    const params =
      meta?.progressToken === undefined
        ? request.params
        : { ...request.params, _meta: { ...meta, progressToken: id } };
    this.#unanswered.set(id, request.method);
    const onRequestStreamEnd = () => {
      if (this.#unanswered.has(id)) this.#onBroken(new Error("the connection ended before the answer."));
    };
    await this.#http.send({ ...request, id, params }, { ...options, onRequestStreamEnd });
  }

  #receive(message: JSONRPCMessage): void {
    if (!("method" in message)) {
      if ("result" in message) {
        const method = this.#unanswered.get(message.id);
        message.result = repaired(method, message.result, (this.#http.protocolVersion ?? "") >= "2026");
        if (method === "initialize")
          this.begun = { initialized: message.result, sessionId: this.#http.sessionId };
      }
      this.#unanswered.delete(message.id);
      if (typeof message.id === "number") message.id -= this.#offset;
    } else if (message.method === "notifications/progress" && message.params) {
      message.params.progressToken = Number(message.params.progressToken) - this.#offset;
    }
    this.onmessage?.(message);
  }

  /** `endSession` also tells the server to forget the session. */
  async close(endSession = false): Promise<void> {
    const farewell = endSession
      ? Promise.resolve(this.#cancelling).then(() => this.#http.terminateSession().catch(() => {}))
      : this.#cancelling;
    if (farewell) await Promise.race([farewell, scheduler.wait(FAREWELL_MS)]);
    await this.#http.close();
  }
}
