// Servers that call themselves OpenAI-compatible bend its types, and the provider's package refuses such a chunk.
import { FlotillaError } from "../../base/core/errors.ts";
import type { EventResponse } from "./packages/events.ts";

interface Chunk {
  id?: unknown;
  error?: unknown;
  choices?: { delta?: { tool_calls?: { id?: unknown; function?: { arguments?: unknown } }[] } }[] | null;
}

/** `fetch` for a chat completion. It mends the chunks of a streamed one. */
export async function compatibleFetch(...request: Parameters<typeof fetch>): Promise<EventResponse> {
  const response = await fetch(...request);
  if (!response.ok || !response.body) return response;
  if (response.headers.get("content-type")?.startsWith("text/html")) {
    await response.body.cancel();
    const message = "The model's address answers with a web page, and not with a chat completion.";
    throw new FlotillaError(
      "model_failed",
      message,
      "Set its base URL to the API, which usually ends in /v1.",
    );
  }
  return Object.assign(response, { mend });
}

function mend(chunk: Chunk): void {
  if (typeof chunk.error === "string") chunk.error = { message: chunk.error };
  if (!chunk.error) chunk.choices ??= [];
  chunk.id = asText(chunk.id);
  for (const choice of listOf(chunk.choices)) {
    for (const call of listOf(choice.delta?.tool_calls)) {
      call.id = asText(call.id);
      if (call.function instanceof Object) call.function.arguments = asText(call.function.arguments);
    }
  }
}

/** Whatever else it holds, the package will name as wrong. */
function listOf<T>(list: T[] | null | undefined): T[] {
  return Array.isArray(list) ? list.filter((item) => item instanceof Object) : [];
}

function asText(value: unknown): unknown {
  return typeof value === "string" || value === null ? value : JSON.stringify(value);
}
