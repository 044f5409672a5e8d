import {
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { MINUTE } from "../../base/core/time.ts";
import { parseRetryAfter } from "../../base/net/retry-after.ts";
import type { Definition } from "./definition.ts";

/** An HTTP status that concerns the client as a whole, whatever it asked. */
export class Refusal extends Error {
  readonly response: Response;

  constructor(response: Response) {
    super(`HTTP ${response.status}`);
    this.response = response;
  }
}

function statusOf(error: unknown): number {
  if (error instanceof Refusal) return error.response.status;
  return error instanceof SdkHttpError ? error.status : 0;
}

/** Whether the server turned the request down. After any other failure, the tool may have run. */
export function wasDeclined(error: unknown): boolean {
  const status = statusOf(error);
  return error instanceof ProtocolError || (status >= 300 && status < 500);
}

const HEADER_MISMATCH = -32020;

/** Whether what we remember of the server no longer holds. An expired session should get 404; many send 400. */
export function isStale(error: unknown): boolean {
  if (!(error instanceof ProtocolError)) return [400, 404].includes(statusOf(error));
  return [HEADER_MISMATCH, ProtocolErrorCode.UnsupportedProtocolVersion].includes(error.code);
}

export function isOutage(error: unknown): boolean {
  return error instanceof FlotillaError && ["mcp_unavailable", "mcp_timeout"].includes(error.code);
}

const UNUSABLE_ANSWERS: string[] = [
  SdkErrorCode.InvalidResult,
  SdkErrorCode.ClientHttpUnexpectedContent,
  SdkErrorCode.ListPaginationExceeded,
  SdkErrorCode.UnsupportedResultType,
];

export function failureOf({ name, timeoutMs }: Definition, error: unknown): FlotillaError {
  if (error instanceof FlotillaError) return error;
  const server = `The MCP server "${name}"`;
  const status = statusOf(error);
  const detail = error instanceof SdkHttpError ? `HTTP ${status}` : messageOf(error).slice(0, 1000);
  if (status === 401 || status === 403) {
    return new FlotillaError(
      "mcp_unauthorized",
      `${server} refused the agent's credentials (${detail}).`,
      "Check the token, headers or oauth given to mcpServer().",
      { cause: error },
    );
  }
  if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
    return new FlotillaError(
      "mcp_timeout",
      `${server} did not answer within ${timeoutMs} ms.`,
      "Try again, or raise its timeoutMs.",
      { retryable: true },
    );
  }
  const unusable = error instanceof SdkError && UNUSABLE_ANSWERS.includes(error.code);
  if (unusable || (wasDeclined(error) && status !== 429)) {
    return new FlotillaError(
      "mcp_error",
      `${server} answered with an error: ${detail}`,
      "Check the request, and that the URL is the server's streamable HTTP endpoint.",
      { cause: error },
    );
  }
  const retryAfterMs = parseRetryAfter(
    error instanceof Refusal ? error.response.headers.get("retry-after") : null,
  );
  return new FlotillaError("mcp_unavailable", `${server} is unavailable: ${detail}`, "Try again later.", {
    retryable: true,
    retryAfterMs: retryAfterMs && Math.min(retryAfterMs, 5 * MINUTE),
    cause: error,
  });
}
