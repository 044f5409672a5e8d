import { AISDKError, APICallError, UnsupportedFunctionalityError } from "@ai-sdk/provider";
import { FlotillaError } from "../../base/core/errors.ts";
import { logEvent } from "../../base/core/log.ts";
import { parseRetryAfter } from "../../base/net/retry-after.ts";

/** With a fallback at hand, a provider that asks for a longer pause is not waited for. */
const PATIENCE_MS = 10_000;

/** `APICallError` has these, and so do the plain objects that providers put in a stream. */
interface ProviderError {
  message?: string;
  statusCode?: number;
  isRetryable?: boolean;
}

export function modelFailure(model: string, error: unknown, hasFallback: boolean): FlotillaError {
  if (error instanceof FlotillaError) return error;
  const { message = String(error), statusCode, isRetryable } = Object(error) as ProviderError;
  const headers = new Headers(APICallError.isInstance(error) ? error.responseHeaders : undefined);
  const retryAfterMs = Number(headers.get("retry-after-ms")) || parseRetryAfter(headers.get("retry-after"));
  // Without a status it is a broken connection, unless the SDK refused before sending anything.
  const passing = statusCode
    ? statusCode < 300 || isRetryable === true
    : (isRetryable ??
      !(AISDKError.isInstance(error) && /Unsupported|Invalid(Arg|Prompt)|Load/.test(error.name)));
  const retryable = passing && !(hasFallback && (retryAfterMs ?? 0) > PATIENCE_MS);
  // Providers quote part of a refused key, and callers must not see it.
  const refusedKey = statusCode === 401 || statusCode === 403;
  if (refusedKey) logEvent("error", "model_key_refused", { model, statusCode, error: message });
  return new FlotillaError(
    "model_failed",
    `The model ${model} failed${statusCode ? ` with status ${statusCode}` : ""}: ` +
      (refusedKey ? "its provider refused the key." : message.slice(0, 500)),
    passing ? "Send the request again later." : "Check MODEL, MODEL_API_KEY and what the model accepts.",
    { retryable, retryAfterMs, cause: error },
  );
}

/** Whether a file in the prompt may be why the request was refused. */
export function mayBeAboutFiles(error: unknown): boolean {
  if (UnsupportedFunctionalityError.isInstance(error)) return true;
  return APICallError.isInstance(error) && [400, 413, 415, 422].includes(error.statusCode ?? 0);
}
