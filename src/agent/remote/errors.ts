import { A2A_ERROR_CODE, A2AError, isJsonRpcError } from "@a2a-js/sdk/errors";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { parseRetryAfter } from "../../base/net/retry-after.ts";
import { codeOf } from "../../protocols/a2a/errors.ts";

const MAX_QUOTE = 500;

const quote = (text: string) => text.slice(0, MAX_QUOTE).replace(/\.$/, "");

export function invalidResponse(url: string, problem: string): FlotillaError {
  return new FlotillaError(
    "invalid_agent_response",
    `The agent at ${url} does not answer as its card says: ${quote(problem)}.`,
    "Tell its owner; its card may name the wrong A2A version.",
  );
}

export function unreachable(url: string, problem: string, retryAfterMs?: number): FlotillaError {
  return new FlotillaError(
    "unavailable",
    `The agent at ${url} could not be reached: ${quote(problem)}.`,
    "Send the request again.",
    { retryable: true, retryAfterMs },
  );
}

/** The statuses that mean the same in every version and binding, and that the SDK's client would not report. */
export function httpFailure(url: string, { status, headers }: Response): FlotillaError | undefined {
  if (status === 401 || status === 403) {
    return new FlotillaError(
      "remote_refused",
      `The agent at ${url} refused the credential, or needs one (HTTP ${status}).`,
      "Check the secret that remoteAgent's `secret` names.",
    );
  }
  if (status >= 300 && status < 400 && status !== 304) {
    return invalidResponse(url, `it redirects to ${headers.get("location")}`);
  }
  if (status !== 408 && status !== 429 && status < 500) return undefined;
  return unreachable(url, `HTTP ${status}`, parseRetryAfter(headers.get("retry-after")));
}

/** Whatever the SDK's client threw. */
export function fromClient(url: string, error: unknown): FlotillaError {
  if (error instanceof FlotillaError) return error;
  // The client wraps what it meets in a stream or in an error's body.
  const inner = error instanceof Error ? error.cause : undefined;
  if (inner instanceof FlotillaError) return inner;
  const cause = inner instanceof A2AError ? inner : error;
  if (!(cause instanceof A2AError)) return invalidResponse(url, messageOf(error));
  // Over REST an internal error comes with a 5xx, which `httpFailure` has already reported.
  const rpcCode = isJsonRpcError(cause) ? cause.envelopeCode : undefined;
  if (rpcCode === A2A_ERROR_CODE.INTERNAL_ERROR) return unreachable(url, cause.message);
  const code =
    rpcCode === A2A_ERROR_CODE.METHOD_NOT_FOUND
      ? "unsupported_operation"
      : (codeOf(cause.reason) ?? "remote_refused");
  const message = `The agent at ${url} refused: ${cause.message.slice(0, MAX_QUOTE)}`;
  return new FlotillaError(code, message, "Compare the request with its card.");
}
