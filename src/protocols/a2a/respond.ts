import type { Failure } from "../../base/core/errors.ts";
import { isLarge, resultOf, textOf, withResult } from "../../base/fleet/wire.ts";
import { byteReader } from "../../base/net/byte-reader.ts";
import type { Result } from "../../base/protocol/operations.ts";
import { type A2aRequest, handle } from "./handler.ts";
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
  /** What stands before and after a result. */
  envelope: [string, string];
  error(failure: Failure): object;
}

/** 0.3 may ask for a task's push config without saying which. It gets the first. */
async function withConfigId(call: A2aRequest, params: unknown): Promise<unknown> {
  if (!isObject(params) || params.id !== undefined) return params;
  const handled = await handle(call, "ListTaskPushNotificationConfigs", params);
  if (handled.events) return params;
  const [first] = (await resultOf<Result<"ListTaskPushNotificationConfigs">>(handled.answer)).configs;
  return { ...params, id: first?.id ?? params.taskId };
}

/** Answers in the call's version. What goes out as 1.0 is framed as it comes, never parsed. */
export async function respond(
  call: A2aRequest,
  binding: Binding,
  method: Method,
  input: unknown,
): Promise<Response> {
  const {
    encoding,
    envelope: [before, after],
    error,
  } = binding;
  const legacy = call.version === "0.3";
  let params = legacy ? fromLegacy(method, input, encoding) : input;
  if (legacy && method === "GetTaskPushNotificationConfig") params = await withConfigId(call, params);
  const handled = await handle(call, method, params);
  if (handled.events) {
    const event = (json: string) =>
      before + (legacy ? JSON.stringify(legacyEvent(JSON.parse(json), encoding)) : json) + after;
    return eventResponse(handled.events, { event, error }, call.headers);
  }
  const { answer } = handled;
  const init = { headers: { ...call.headers, "content-type": binding.contentType } };
  if (legacy) {
    return withResult(answer, (result: never) => {
      const json = JSON.stringify(toLegacy(method, result, encoding));
      // Joining them as text would copy a large result once more.
      return new Response(isLarge(answer) ? new Blob([before, json, after]) : before + json + after, init);
    });
  }
  if (isLarge(answer)) return new Response(enveloped(answer, before, after), init);
  return new Response(before + (await textOf(answer)) + after, init);
}

function enveloped(answer: Response, before: string, after: string): ReadableStream<Uint8Array> {
  const encoder = new TextEncoder();
  const reader = byteReader(answer);
  return new ReadableStream({
    start: (controller) => controller.enqueue(encoder.encode(before)),
    async pull(controller) {
      const bytes = await reader.read();
      controller.enqueue(bytes?.slice() ?? encoder.encode(after));
      if (!bytes) controller.close();
    },
    cancel: reader.cancel,
  });
}
