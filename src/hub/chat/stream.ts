// Turns a shard's chat events into a response, and takes them up again if the shard restarts.

import { type Failure, FlotillaError, hasCode, toPublicFailure } from "../../base/core/errors.ts";
import type { LightReader } from "../../base/core/light-stream.ts";
import { backoff, pause } from "../../base/core/time.ts";
import type { ChatEvent, ChatRequest } from "../../base/protocol/chat.ts";
import type { AgentClient } from "../../base/protocol/operations.ts";

/** Tries in a row. Together they take about half a minute, which outlasts a deploy. */
const RECONNECTS = 10;

const encoder = new TextEncoder();

// Compression would hold events back until its buffer filled.
const HEADERS = { "content-type": "text/event-stream", "cache-control": "no-cache, no-transform" };

/** One protocol's form of one stream. */
export interface Renderer {
  headers?: Record<string, string>;
  /** The `data` of a last event, after all others. */
  trailer?: string;
  render(event: ChatEvent): object[];
  /** The stream cannot go on, though the task may. */
  breakOff(failure: Failure): object[];
}

export class ChatStream {
  /** What the stream opened with. */
  first: ChatEvent[] = [];
  readonly #client: AgentClient;
  #request: ChatRequest;
  #reader?: LightReader<string[]>;
  #isCanceled = false;

  private constructor(client: AgentClient, request: ChatRequest) {
    this.#client = client;
    this.#request = request;
  }

  /** Throws the agent's refusal, if there is one. */
  static async open(client: AgentClient, request: ChatRequest): Promise<ChatStream> {
    const stream = new ChatStream(client, request);
    await stream.#connect();
    stream.first = await stream.#next();
    return stream;
  }

  /** For a message that names its question. If that is no longer open, the client is shown how the task stands. */
  static answer(client: AgentClient, request: ChatRequest): Promise<ChatStream> {
    return ChatStream.open(client, request).catch((error) => {
      if (!hasCode(error, "unsupported_operation")) throw error;
      return ChatStream.open(client, { ...request, message: undefined, taskId: request.message?.taskId });
    });
  }

  respond(renderer: Renderer): Response {
    const init = { headers: { ...HEADERS, ...renderer.headers } };
    const trailer = renderer.trailer ? `data: ${renderer.trailer}\n\n` : "";
    const framed = (chunks: object[]) => chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("");
    const textOf = (events: ChatEvent[]) =>
      framed(events.flatMap((event) => renderer.render(event))) + (isLast(events) ? trailer : "");
    const first = this.first.splice(0);
    const opening = textOf(first);
    if (isLast(first)) return new Response(opening, init);
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => controller.enqueue(encoder.encode(opening)),
      pull: async (controller) => {
        try {
          const events = await this.#next();
          controller.enqueue(encoder.encode(textOf(events) || ": keep-alive\n\n"));
          if (!isLast(events)) return;
        } catch (error) {
          if (this.#isCanceled) return;
          controller.enqueue(encoder.encode(framed(renderer.breakOff(toPublicFailure(error))) + trailer));
        }
        controller.close();
      },
      cancel: (reason) => {
        this.#isCanceled = true;
        return this.#reader?.cancel(reason);
      },
    });
    return new Response(body, init);
  }

  async #connect(): Promise<LightReader<string[]>> {
    this.#reader ??= (await this.#client.stream("StreamChat", this.#request)).getReader();
    return this.#reader;
  }

  async #next(): Promise<ChatEvent[]> {
    for (let tries = 1; ; tries++) {
      try {
        const { value } = await (await this.#connect()).read();
        if (value) return value.map((json) => this.#note(JSON.parse(json)));
      } catch (error) {
        if (error instanceof FlotillaError && !error.retryable) throw error;
      }
      this.#reader = undefined;
      if (tries <= RECONNECTS) await pause(backoff(100, tries, 5000));
      if (tries > RECONNECTS || this.#isCanceled) throw brokeOff();
    }
  }

  /** Once the task is known, a reconnection names it and need not send the message again. */
  #note(event: ChatEvent): ChatEvent {
    if (event.type !== "start" && event.type !== "snapshot") return event;
    const { taskId } = event.type === "start" ? event : (event.turns.at(-1) ?? {});
    this.#request = { ...this.#request, message: undefined, taskId };
    return event;
  }
}

const isLast = (events: ChatEvent[]) => events.at(-1)?.type === "end";

function brokeOff(): FlotillaError {
  const options = { retryable: true };
  return new FlotillaError("unavailable", "The stream broke off; the task goes on.", "Resume it.", options);
}
