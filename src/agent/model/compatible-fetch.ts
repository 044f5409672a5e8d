// Servers that call themselves OpenAI-compatible bend its types, and the provider's package refuses such a chunk.
import { createParser } from "eventsource-parser";
import { FlotillaError } from "../../base/core/errors.ts";
import { withTextBody } from "./light-fetch.ts";

interface Chunk {
  id?: unknown;
  error?: unknown;
  choices?: { delta?: { tool_calls?: { id?: unknown; function?: { arguments?: unknown } }[] } }[] | null;
}

/** Most chunks are as the package wants them, and are not parsed here. */
const HAS_CHOICES = /"choices":\s*\[/;
const MAY_BE_BENT = /"error"|"(id|arguments)"\s*:\s*[^"\s]|\n/;

/** `fetch` for a chat completion. It mends the chunks of a streamed one. */
export async function compatibleFetch(...request: Parameters<typeof fetch>): Promise<Response> {
  const response = await fetch(...request);
  if (!response.ok || !response.body) return response;
  const type = response.headers.get("content-type");
  if (type?.startsWith("application/json")) return response;
  if (type?.startsWith("text/html")) {
    await response.body.cancel();
    const message = "The model's address answers with a web page, and not with a chat completion.";
    throw new FlotillaError(
      "model_failed",
      message,
      "Set its base URL to the API, which usually ends in /v1.",
    );
  }
  const events: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(`data: ${mended(data)}\n\n`) });
  return withTextBody(response, (text) => {
    parser.feed(text);
    return events.splice(0).join("");
  });
}

function mended(data: string): string {
  if (HAS_CHOICES.test(data) && !MAY_BE_BENT.test(data)) return data;
  try {
    const chunk: Chunk = JSON.parse(data);
    if (typeof chunk.error === "string") chunk.error = { message: chunk.error };
    if (!chunk.error) chunk.choices ??= [];
    chunk.id = asText(chunk.id);
    for (const call of chunk.choices?.flatMap(({ delta }) => delta?.tool_calls ?? []) ?? []) {
      call.id = asText(call.id);
      if (call.function) call.function.arguments = asText(call.function.arguments);
    }
    return JSON.stringify(chunk);
  } catch {
    // The end mark, or something that the package will name as wrong.
    return data.replaceAll("\n", " ");
  }
}

function asText(value: unknown): unknown {
  return typeof value === "string" || value === null ? value : JSON.stringify(value);
}
