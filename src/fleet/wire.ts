// How operations cross a service binding or reach a Durable Object: JSON in, JSON or lines of JSON out.
import { type Failure, FlotillaError, toPublicFailure } from "../core/errors.ts";
import { lineSplitter } from "../core/lines.ts";
import type { AgentClient, CallContext, EventStream } from "../protocol/operations.ts";

/** A binding's URLs are made up by the sender, so a host says what kind of request this is. */
export const OPERATIONS_URL = "https://operations.fleet/";

export interface Call<Name = string> {
  name: Name;
  params: unknown;
  context: CallContext;
}

type Target = Pick<Fetcher, "fetch">;

export async function post(target: Target, call: Call): Promise<Response> {
  let response: Response;
  try {
    response = await target.fetch(OPERATIONS_URL, { method: "POST", body: JSON.stringify(call) });
  } catch (cause) {
    throw new FlotillaError("unavailable", "The agent could not be reached.", "Send the request again.", {
      retryable: true,
      cause,
    });
  }
  if (response.ok) return response;
  if (response.status === REFUSED) throw FlotillaError.from(await response.json<Failure>());
  throw new FlotillaError(
    "unavailable",
    `The agent answered ${response.status}: ${(await response.text()).slice(0, 200)}`,
    'Check that its service binding has entrypoint = "Fleet".',
    { retryable: true },
  );
}

const REFUSED = 422;

export function refusal(error: unknown): Response {
  return Response.json(toPublicFailure(error), { status: REFUSED });
}

export function clientOver(send: (name: string, params: unknown) => Promise<Response>): AgentClient {
  return {
    call: async (name, params) => (await send(name, params)).json(),
    stream: async (name, params) => batches(await send(name, params)),
  };
}

function batches(response: Response): EventStream {
  const reader = (response.body as ReadableStream<Uint8Array>).getReader();
  const decoder = new TextDecoder();
  const split = lineSplitter();
  return new ReadableStream<string[]>(
    {
      async pull(controller) {
        for (;;) {
          const { done, value } = await reader.read();
          if (done) return controller.close();
          const lines = split(decoder.decode(value, { stream: true }));
          if (lines.length > 0) return controller.enqueue(lines.filter(Boolean));
        }
      },
      cancel: (reason) => reader.cancel(reason),
    },
    { highWaterMark: 0 },
  );
}
