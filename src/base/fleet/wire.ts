// How operations cross a service binding or reach a Durable Object: JSON in, JSON or lines of JSON out.

import { LARGE_BYTES } from "../core/byte-limit.ts";
import { type Failure, FlotillaError } from "../core/errors.ts";
import { LightStream } from "../core/light-stream.ts";
import type {
  AgentClient,
  CallContext,
  EventStream,
  Operation,
  Params,
  Result,
} from "../protocol/operations.ts";
import { ANSWER_PATIENCE_MS, ANSWERS, eventBatches } from "./streams.ts";

/** The sender chooses the URL of a request over a binding. This one marks an operation from the fleet. */
export const OPERATIONS_URL = "https://operations.fleet/";

export interface Call<Name = string> {
  name: Name;
  params: unknown;
  context: CallContext;
}

type Target = Pick<Fetcher, "fetch">;

/** A result as JSON or, for a stream or a large result, a response that holds it. */
export type WireAnswer = string | Response;

/** What an agent's object offers beside `fetch`. */
export interface Callable {
  call(json: string): Promise<WireAnswer | Failure>;
}

const LENGTH_HEADER = "flotilla-length";
const REFUSED = 422;
/** A task shows its messages and its artifacts, and each may be just short of large. */
const LARGE_ANSWER = 2 * LARGE_BYTES;

function unreachable(cause: unknown): never {
  const options = { retryable: true, cause };
  throw new FlotillaError(
    "unavailable",
    "The agent could not be reached.",
    "Send the request again.",
    options,
  );
}

/** Not `async`, here and below: a suspended function would keep a large body in memory until the answer. */
export function post(target: Target, body: string): Promise<Response> {
  return target.fetch(OPERATIONS_URL, { method: "POST", body }).then(accepted, unreachable);
}

async function accepted(response: Response): Promise<Response> {
  if (response.ok) return response;
  if (response.status === REFUSED) throw FlotillaError.from(await response.json<Failure>());
  throw new FlotillaError(
    "unavailable",
    `The agent answered ${response.status}: ${(await response.text()).slice(0, 200)}`,
    'Check that its service binding has entrypoint = "Fleet".',
    { retryable: true },
  );
}

/** RPC costs less than `fetch`, but is slower for streams and large bodies. */
export function callObject(object: Target & Callable, call: Call): Promise<WireAnswer> {
  const json = JSON.stringify(call);
  const streams = ["SendStreamingMessage", "SubscribeToTask", "StreamChat"].includes(call.name);
  if (streams || json.length >= LARGE_BYTES) return post(object, json);
  return object.call(json).then((answer) => {
    if (typeof answer === "string" || answer instanceof Response) return answer;
    throw FlotillaError.from(answer);
  }, unreachable);
}

/** A large answer is sent in pieces, and says how long it is, so that its reader can wait for memory. */
export function toAnswer({ length, pieces }: { length: number; pieces: Iterable<string> }): WireAnswer {
  if (length < LARGE_ANSWER) return [...pieces].join("");
  const encoder = new TextEncoder();
  const rest = pieces[Symbol.iterator]();
  const body = new ReadableStream<Uint8Array>({
    pull(controller) {
      const { done, value } = rest.next();
      if (done) controller.close();
      else controller.enqueue(encoder.encode(value));
    },
  });
  return new Response(body, { headers: { [LENGTH_HEADER]: String(length) } });
}

export function isLarge(answer: WireAnswer): answer is Response {
  return typeof answer !== "string" && answer.headers.has(LENGTH_HEADER);
}

export function toResponse(answer: WireAnswer | Failure): Response {
  if (answer instanceof Response) return answer;
  return typeof answer === "string" ? new Response(answer) : Response.json(answer, { status: REFUSED });
}

export function textOf(answer: WireAnswer): string | Promise<string> {
  return typeof answer === "string" ? answer : answer.text().catch(unreachable);
}

/** Parses an answer, and counts a large one against the isolate's memory until `use` is done with it. */
export async function withResult<T, Used>(
  answer: WireAnswer,
  use: (result: T) => Used | Promise<Used>,
): Promise<Used> {
  if (typeof answer === "string") return use(JSON.parse(answer));
  const length = Number(answer.headers.get(LENGTH_HEADER));
  return ANSWERS.during(length, ANSWER_PATIENCE_MS, () => answer.json<T>().then(use, unreachable));
}

export function resultOf<T>(answer: WireAnswer): Promise<T> {
  return withResult(answer, (result: T) => result);
}

/** A task that has ended within its first tick sends all its events at once, and they need no reader. */
async function eventsOf(answer: WireAnswer): Promise<EventStream> {
  // The runtime gives this type to a response that is made from a string, and none to a stream.
  if (typeof answer !== "string" && !answer.headers.get("content-type")?.startsWith("text/plain"))
    return eventBatches(answer);
  const lines = (await textOf(answer)).split("\n").filter(Boolean);
  return new LightStream({
    start({ enqueue, close }) {
      enqueue(lines);
      close();
    },
  });
}

export class WireClient implements AgentClient {
  readonly #send: (name: string, params: unknown) => Promise<WireAnswer>;

  constructor(send: (name: string, params: unknown) => Promise<WireAnswer>) {
    this.#send = send;
  }

  call<Name extends Operation>(name: Name, params: Params<Name>): Promise<Result<Name>> {
    return this.answer(name, params).then(resultOf<Result<Name>>);
  }

  /** The result as it came, for a transport that only passes it on. */
  async answer<Name extends Operation>(name: Name, params: Params<Name>): Promise<WireAnswer> {
    return this.#send(name, params);
  }

  async stream(name: string, params: unknown): Promise<EventStream> {
    return this.#send(name, params).then(eventsOf);
  }
}
