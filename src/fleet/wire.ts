// How operations cross a service binding or reach a Durable Object: JSON in, JSON or lines of JSON out.
import { type Failure, FlotillaError } from "../core/errors.ts";
import { lineSplitter } from "../core/lines.ts";
import type {
  AgentClient,
  CallContext,
  EventStream,
  Operation,
  Params,
  Result,
} from "../protocol/operations.ts";

/** A binding's URLs are made up by the sender, so a host says what kind of request this is. */
export const OPERATIONS_URL = "https://operations.fleet/";

export interface Call<Name = string> {
  name: Name;
  params: unknown;
  context: CallContext;
}

type Target = Pick<Fetcher, "fetch">;

/** A result as JSON or, for a stream or a large result, a response that holds it. */
export type Answer = string | Response;

/** What an agent's object offers beside `fetch`. */
export interface Callable {
  call(json: string): Promise<Answer | Failure>;
}

/** RPC costs less than `fetch`, but is slower for streams, and a message holds 32 MiB at most. */
export const LONGEST_RPC = 1_000_000;
const REFUSED = 422;

function unreachable(cause: unknown): never {
  const options = { retryable: true, cause };
  throw new FlotillaError(
    "unavailable",
    "The agent could not be reached.",
    "Send the request again.",
    options,
  );
}

export async function post(target: Target, body: string): Promise<Response> {
  const response = await target.fetch(OPERATIONS_URL, { method: "POST", body }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === REFUSED) throw FlotillaError.from(await response.json<Failure>());
  throw new FlotillaError(
    "unavailable",
    `The agent answered ${response.status}: ${(await response.text()).slice(0, 200)}`,
    'Check that its service binding has entrypoint = "Fleet".',
    { retryable: true },
  );
}

export async function callObject(object: Target & Callable, call: Call): Promise<Answer> {
  const json = JSON.stringify(call);
  const streams = call.name === "SendStreamingMessage" || call.name === "SubscribeToTask";
  if (streams || json.length > LONGEST_RPC) return post(object, json);
  const answer = await object.call(json).catch(unreachable);
  if (typeof answer === "string" || answer instanceof Response) return answer;
  throw FlotillaError.from(answer);
}

export function toResponse(answer: Answer | Failure): Response {
  if (answer instanceof Response) return answer;
  return typeof answer === "string" ? new Response(answer) : Response.json(answer, { status: REFUSED });
}

export async function resultOf<T>(answer: Answer): Promise<T> {
  return typeof answer === "string" ? JSON.parse(answer) : answer.json<T>().catch(unreachable);
}

export class WireClient implements AgentClient {
  readonly #send: (name: string, params: unknown) => Promise<Answer>;

  constructor(send: (name: string, params: unknown) => Promise<Answer>) {
    this.#send = send;
  }

  async call<Name extends Operation>(name: Name, params: Params<Name>): Promise<Result<Name>> {
    return resultOf(await this.#send(name, params));
  }

  /** The result as it came, for a transport that only passes it on. */
  async json<Name extends Operation>(name: Name, params: Params<Name>): Promise<string> {
    const answer = await this.#send(name, params);
    return typeof answer === "string" ? answer : answer.text().catch(unreachable);
  }

  async stream(name: string, params: unknown): Promise<EventStream> {
    return batches(toResponse(await this.#send(name, params)));
  }
}

/** Each read costs more than its bytes, so a busy stream gets a larger buffer than the runtime's own. */
const FIRST_READ_BYTES = 4096;
const MOST_READ_BYTES = 128 * 1024;

function batches(response: Response): EventStream {
  const reader = (response.body as ReadableStream<Uint8Array>).getReader({ mode: "byob" });
  let buffer = new Uint8Array(FIRST_READ_BYTES);
  const decoder = new TextDecoder();
  const split = lineSplitter();
  return new ReadableStream<string[]>(
    {
      async pull(controller) {
        for (;;) {
          const { done, value } = await reader.read(buffer);
          if (done) return controller.close();
          const lines = split(decoder.decode(value, { stream: true }));
          const isTooSmall = value.length === value.buffer.byteLength && value.length < MOST_READ_BYTES;
          buffer = isTooSmall ? new Uint8Array(MOST_READ_BYTES) : new Uint8Array(value.buffer);
          if (lines.length > 0) return controller.enqueue(lines.filter(Boolean));
        }
      },
      cancel: (reason) => reader.cancel(reason),
    },
    { highWaterMark: 0 },
  );
}
