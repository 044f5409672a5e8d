import type { Failure } from "../core/errors.ts";
import type { Result } from "../protocol/operations.ts";
import { type Exchange, handle } from "./handler.ts";
import { type Encoding, fromLegacy } from "./legacy/requests.ts";
import { legacyEvent, toLegacy } from "./legacy/results.ts";
import type { Method } from "./params.ts";
import { isObject } from "./protojson.ts";
import { eventResponse } from "./sse.ts";

/** What a binding puts around results, events and errors. */
export interface Binding {
  /** Its encoding of 0.3. */
  encoding: Encoding;
  contentType: string;
  envelope(json: string): string;
  error(failure: Failure): object;
}

/** 0.3 may ask for a task's push config without saying which. It gets the first. */
async function withConfigId(exchange: Exchange, params: unknown): Promise<unknown> {
  if (!isObject(params) || params.id !== undefined) return params;
  const { json = "" } = await handle(exchange, "ListTaskPushNotificationConfigs", params);
  const [first] = (JSON.parse(json) as Result<"ListTaskPushNotificationConfigs">).configs;
  return { ...params, id: first?.id ?? params.taskId };
}

/** Answers in the exchange's version. What goes out as 1.0 is framed as it comes, never parsed. */
export async function respond(
  exchange: Exchange,
  binding: Binding,
  method: Method,
  input: unknown,
): Promise<Response> {
  const { encoding, envelope, error } = binding;
  const legacy = exchange.version === "0.3";
  let params = legacy ? fromLegacy(method, input, encoding) : input;
  if (legacy && method === "GetTaskPushNotificationConfig") params = await withConfigId(exchange, params);
  const { json = "", events } = await handle(exchange, method, params);
  if (events) {
    const event = legacy
      ? (json: string) => envelope(JSON.stringify(legacyEvent(JSON.parse(json), encoding)))
      : envelope;
    return eventResponse(events, { event, error }, exchange.headers);
  }
  return new Response(
    envelope(legacy ? JSON.stringify(toLegacy(method, JSON.parse(json), encoding)) : json),
    {
      headers: { ...exchange.headers, "content-type": binding.contentType },
    },
  );
}
