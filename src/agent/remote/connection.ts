// The official client, for whichever version and binding the card offers, in the fleet's own shapes.

import {
  type AgentInterface,
  TaskPushNotificationConfig as ConfigCodec,
  type StreamResponse as Decoded,
  ListTasksRequest as ListCodec,
  SendMessageRequest as SendCodec,
} from "@a2a-js/sdk";
import {
  type Client,
  ClientFactory,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import type { Env } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { RoundedNumbers } from "../../base/core/exact-numbers.ts";
import { watchBody } from "../../base/net/watch-body.ts";
import type { CallContext } from "../../base/protocol/operations.ts";
import type {
  ListTasksRequest,
  ListTasksResponse,
  SendMessageRequest,
  StreamResponse,
  Task,
  TaskPushNotificationConfig,
} from "../../base/protocol/types.ts";
import type { FoundCard } from "./card.ts";
import { credentialFor } from "./credentials.ts";
import { fromClient } from "./errors.ts";
import { checkedEvent } from "./events.ts";
import { request } from "./http.ts";
import type { RemoteOptions } from "./options.ts";

/** A task may hold a 10 MB file twice, in its history and as an artifact. */
const FETCH_LIMITS = { maxBytes: 32 * 1024 * 1024, timeoutMs: 5 * 60_000 };

export async function openConnection(
  env: Env,
  found: FoundCard,
  options: RemoteOptions,
  context: CallContext,
): Promise<Connection> {
  const fetchImpl = (async (target: string, init: RequestInit) => {
    const headers = new Headers(init.headers);
    if (context.traceparent) headers.set("traceparent", context.traceparent);
    for (const [name, value] of Object.entries(credentialFor(env, found, options, target)))
      headers.set(name, value);
    // A redirect would carry the credential to an address that nobody checked.
    return request(env, found.url, target, { ...init, headers, redirect: "manual" }, FETCH_LIMITS);
  }) as typeof fetch;
  return connect(found, fetchImpl, options.extensions);
}

export async function connect(
  found: FoundCard,
  fetchImpl: typeof fetch,
  extensions?: string[],
): Promise<Connection> {
  const card = { ...found.card, supportedInterfaces: spokenInterfaces(found) };
  const rounded = new RoundedNumbers();
  const scanning: typeof fetch = async (...request) =>
    watchBody(await fetchImpl(...request), { onChunk: rounded.scanner() });
  const transport = { fetchImpl: scanning, legacyCompat: { enabled: true } };
  const factory = new ClientFactory({
    transports: [new JsonRpcTransportFactory(transport), new RestTransportFactory(transport)],
    // `createFromAgentCard` would decode the card a second time.
    cardResolver: { resolve: async () => card },
  });
  return new Connection(found, await factory.createFromUrl(found.url), rounded, extensions);
}

/** The card's first choice among the interfaces that we speak, in 1.0 if it has that. */
function spokenInterfaces({ url, card }: FoundCard): AgentInterface[] {
  const usable = card.supportedInterfaces.filter(
    (offer) => /^(JSONRPC|HTTP\+JSON)$/i.test(offer.protocolBinding) && URL.canParse(offer.url),
  );
  const chosen =
    usable.find(({ protocolVersion }) => /^1\.0\b/.test(protocolVersion)) ??
    usable.find(({ protocolVersion }) => /^0\.[23]\b/.test(protocolVersion));
  // 0.2 differs from 0.3 in nothing that a delegation uses.
  if (chosen) return [{ ...chosen, protocolVersion: chosen.protocolVersion.startsWith("1") ? "1.0" : "0.3" }];
  const offered = card.supportedInterfaces.map(
    (offer) => `${offer.protocolBinding} ${offer.protocolVersion}`,
  );
  throw new FlotillaError(
    "invalid_card",
    `The agent at ${url} offers only ${offered.join(", ").slice(0, 200)}.`,
    "It needs a JSONRPC or HTTP+JSON interface of A2A 1.0 or 0.3, with an absolute URL.",
  );
}

export class Connection {
  readonly streams: boolean;
  readonly pushes: boolean;
  readonly #url: string;
  readonly #client: Client;
  readonly #rounded: RoundedNumbers;
  readonly #serviceParameters: Record<string, string>;

  constructor({ url, card }: FoundCard, client: Client, rounded: RoundedNumbers, extensions: string[] = []) {
    // Over 0.3 REST the official client drops `append`, so each chunk would replace the one before it.
    const losesChunks = client.protocolVersion === "0.3" && client.transport.protocolName === "HTTP+JSON";
    this.streams = Boolean(card.capabilities?.streaming) && !losesChunks;
    this.pushes = card.capabilities?.pushNotifications ?? false;
    this.#url = url;
    this.#client = client;
    this.#rounded = rounded;
    this.#serviceParameters = extensions.length > 0 ? { "A2A-Extensions": extensions.join(",") } : {};
  }

  async send(params: SendMessageRequest, signal?: AbortSignal): Promise<StreamResponse> {
    const value = await this.#call(
      this.#client.sendMessage(SendCodec.fromJSON(params), this.#options(signal)),
    );
    const payload =
      "messageId" in value ? { $case: "message" as const, value } : { $case: "task" as const, value };
    return this.#checked({ payload });
  }

  get(params: { id: string; historyLength?: number }, signal?: AbortSignal): Promise<Task> {
    return this.#task(this.#client.getTask({ tenant: "", ...params }, this.#options(signal)));
  }

  async list(params: ListTasksRequest): Promise<ListTasksResponse> {
    if (this.#client.protocolVersion === "0.3") {
      const problem = `The agent at ${this.#url} speaks A2A 0.3, which cannot list tasks.`;
      throw new FlotillaError("unsupported_operation", problem, "Ask for one task by its id.");
    }
    const page = await this.#call(this.#client.listTasks(ListCodec.fromJSON(params), this.#options()));
    return { ...page, tasks: await Promise.all(page.tasks.map((task) => this.#task(Promise.resolve(task)))) };
  }

  cancel(id: string): Promise<Task> {
    return this.#task(this.#client.cancelTask({ tenant: "", id, metadata: undefined }, this.#options()));
  }

  async addWebhook(config: TaskPushNotificationConfig): Promise<void> {
    await this.#call(
      this.#client.createTaskPushNotificationConfig(ConfigCodec.fromJSON(config), this.#options()),
    );
  }

  stream(params: SendMessageRequest, signal: AbortSignal): AsyncGenerator<StreamResponse> {
    return this.#events(this.#client.sendMessageStream(SendCodec.fromJSON(params), this.#options(signal)));
  }

  subscribe(id: string, signal: AbortSignal): AsyncGenerator<StreamResponse> {
    return this.#events(this.#client.resubscribeTask({ tenant: "", id }, this.#options(signal)));
  }

  #options(signal?: AbortSignal) {
    return { signal, serviceParameters: this.#serviceParameters };
  }

  #call<T>(pending: Promise<T>): Promise<T> {
    return pending.catch((error) => Promise.reject(fromClient(this.#url, error)));
  }

  async #task(pending: ReturnType<Client["getTask"]>): Promise<Task> {
    return this.#checked({ payload: { $case: "task", value: await this.#call(pending) } }).task as Task;
  }

  #checked(decoded: Decoded): StreamResponse {
    const event = checkedEvent(this.#url, decoded);
    this.#rounded.check(event, `The answer of the agent at ${this.#url}`);
    return event;
  }

  async *#events(events: AsyncIterable<Decoded>): AsyncGenerator<StreamResponse> {
    try {
      for await (const event of events) yield this.#checked(event);
    } catch (error) {
      throw fromClient(this.#url, error);
    }
  }
}
