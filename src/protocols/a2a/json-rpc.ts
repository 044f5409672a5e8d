import { type Failure, FlotillaError, toPublicFailure } from "../../base/core/errors.ts";
import { withPayload } from "./body.ts";
import { refusalInit, rpcError } from "./errors.ts";
import type { A2aRequest, Admitted } from "./handler.ts";
import { LEGACY_METHODS } from "./legacy/requests.ts";
import { isMethod, isStreaming } from "./params.ts";
import { isObject } from "./protojson.ts";
import { type Binding, respond } from "./respond.ts";
import { errorStream } from "./sse.ts";
import { requireVersion } from "./version.ts";

type Id = string | number | null;

/** A stream repeats the id in every event. */
const MAX_ID_LENGTH = 256;

function isId(id: unknown): id is Id {
  return id === null || Number.isFinite(id) || (typeof id === "string" && id.length <= MAX_ID_LENGTH);
}

function invalidRequest(problem: string): FlotillaError {
  return new FlotillaError(
    "invalid_request",
    `Invalid JSON-RPC request: ${problem}.`,
    'Send one object: {"jsonrpc": "2.0", "id": 1, "method": "...", "params": {...}}.',
  );
}

function methodNotFound(method: string, { version }: A2aRequest): FlotillaError {
  return new FlotillaError(
    "method_not_found",
    `A2A ${version} has no method "${method.slice(0, 100)}".`,
    version === "1.0"
      ? "Use a 1.0 name such as SendMessage, or send A2A-Version: 0.3 for names such as message/send."
      : "Send the header A2A-Version: 1.0 for names such as SendMessage. Without it a request is 0.3.",
  );
}

function errorBody(id: Id, failure: Failure): object {
  return { jsonrpc: "2.0", id, error: rpcError(failure) };
}

function bindingFor(id: Id): Binding {
  return {
    encoding: "json",
    contentType: "application/json",
    envelope: [`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":`, "}"],
    error: (failure) => errorBody(id, failure),
  };
}

/**
 * Protocol errors travel in a 200. Those that proxies and clients act on keep their HTTP status. A client that
 * has asked for a stream reads any 200 as one, so its error is an event.
 */
function refuse(id: Id, error: unknown, method: string): Response {
  const failure = toPublicFailure(error);
  const { status, headers } = refusalInit(failure);
  const body = errorBody(id, failure);
  if (status !== 400 && status !== 404) return Response.json(body, { status, headers });
  if (method === "SubscribeToTask" && failure.code === "unsupported_operation") {
    // The conformance kit wants JSON for a task that has ended. With a blank line, Mastra reads it as an event.
    return new Response(`${JSON.stringify(body)}\n\n`, { headers: { "content-type": "application/json" } });
  }
  return isStreaming(LEGACY_METHODS.get(method) ?? method)
    ? errorStream(body)
    : Response.json(body, { headers });
}

export async function serveJsonRpc(admission: Promise<Admitted>): Promise<Response> {
  let id: Id = null;
  let named = "";
  try {
    const admitted = await admission;
    return await withPayload(admitted.request, (body) => {
      if (body === undefined)
        throw new FlotillaError("invalid_json", "The body is empty.", "Send JSON in UTF-8.");
      if (!isObject(body))
        throw invalidRequest(Array.isArray(body) ? "A2A has no batches" : "it is not an object");
      const stated = body.id ?? null;
      if (!isId(stated))
        throw invalidRequest(`id must be a number or a string of up to ${MAX_ID_LENGTH} characters`);
      id = stated;
      if (body.jsonrpc !== "2.0") throw invalidRequest('jsonrpc must be "2.0"');
      if (typeof body.method !== "string") throw invalidRequest("method must be a string");
      named = body.method;

      const call = { ...admitted, version: requireVersion(admitted.request) };
      const method = call.version === "0.3" ? LEGACY_METHODS.get(body.method) : body.method;
      if (!method || !isMethod(method)) throw methodNotFound(body.method, call);
      return respond(call, bindingFor(id), method, body.params);
    });
  } catch (error) {
    return refuse(id, error, named);
  }
}
