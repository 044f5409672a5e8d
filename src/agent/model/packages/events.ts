// The build gives the providers' packages this reader of server-sent JSON in place of the SDK's, which passes each event
// through four streams and prepares its schema anew for it. What an event means is left to the package.
import { EmptyResponseBodyError, JSONParseError, TypeValidationError } from "@ai-sdk/provider";
import {
  asSchema,
  extractResponseHeaders,
  type FlexibleSchema,
  type ParseResult,
  secureJsonParse,
} from "@ai-sdk/provider-utils";
import { createParser } from "eventsource-parser";
import { LightStream } from "../../../base/core/light-stream.ts";
import { gatheringReader } from "../../../base/net/gathering-reader.ts";

/** A `fetch` may add `mend`, which changes each event in place before it is checked. */
export type EventResponse = Response & { mend?(event: object): void };

const MOST_EVENT_CHARS = 64 * 1024 * 1024;
/** Only such text can name `__proto__` or `prototype`, and the guard against them costs as much as parsing. */
const MAY_NAME_PROTOTYPE = /proto|\\u00[5-7]/;

export function createEventSourceResponseHandler<T>(
  schema: FlexibleSchema<T>,
  { maxEventSize = MOST_EVENT_CHARS } = {},
) {
  return async ({ response }: { response: EventResponse }) => {
    if (!response.body) throw new EmptyResponseBodyError({});
    const value = readEvents(response, schema, maxEventSize);
    return { responseHeaders: extractResponseHeaders(response), value };
  };
}

function readEvents<T>(response: EventResponse, schema: FlexibleSchema<T>, maxBufferSize: number) {
  const { validate } = asSchema(schema);
  const reader = gatheringReader(response);
  const decoder = new TextDecoder();
  const texts: string[] = [];
  const parser = createParser({
    maxBufferSize,
    onEvent: ({ data }) => data === "[DONE]" || texts.push(data),
    onError(error) {
      if (error.type !== "max-buffer-size-exceeded") return;
      void reader.cancel(error);
      throw error;
    },
  });

  return new LightStream<ParseResult<T>>({
    async pull({ enqueue, close }) {
      const bytes = await reader.read();
      if (!bytes) return close();
      parser.feed(decoder.decode(bytes, { stream: true }));
      for (const text of texts.splice(0)) {
        let rawValue: unknown;
        try {
          rawValue = MAY_NAME_PROTOTYPE.test(text) ? secureJsonParse(text) : JSON.parse(text);
        } catch (cause) {
          enqueue({ success: false, error: new JSONParseError({ text, cause }), rawValue });
          continue;
        }
        response.mend?.(Object(rawValue));
        const checked = (await validate?.(rawValue)) ?? { success: true, value: rawValue as T };
        if (checked.success) enqueue({ success: true, value: checked.value, rawValue });
        else {
          const error = TypeValidationError.wrap({ value: rawValue, cause: checked.error });
          enqueue({ success: false, error, rawValue });
        }
      }
    },
    cancel: reader.cancel,
  });
}
