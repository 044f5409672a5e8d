// How a provider's events reach the packages in `packages/`, without crossing one of the runtime's streams again.
import { LightStream } from "../../base/core/light-stream.ts";
import { byteReader } from "../../base/fleet/streams.ts";

export async function lightFetch(...request: Parameters<typeof fetch>): Promise<Response> {
  const response = await fetch(...request);
  const hasEvents = response.ok && response.headers.get("content-type")?.startsWith("text/event-stream");
  return hasEvents && response.body ? withTextBody(response) : response;
}

/** Its body gives text, which those packages' decoder lets through. `edit` is given each piece in turn. */
export function withTextBody(response: Response, edit = (text: string) => text): Response {
  const reader = byteReader(response);
  const decoder = new TextDecoder();
  const body = new LightStream<string>({
    async pull(controller) {
      const bytes = await reader.read();
      if (bytes) controller.enqueue(edit(decoder.decode(bytes, { stream: true })));
      else controller.close();
    },
    cancel: reader.cancel,
  });
  return Object.defineProperty(response, "body", { value: body });
}
