// The HTTP+JSON binding (§11). 0.3 has the same paths under /v1.
import { type Failure, FlotillaError, toPublicFailure } from "../../base/core/errors.ts";
import type { Metadata } from "../../base/protocol/types.ts";
import { withPayload } from "./body.ts";
import { refusalInit, rpcError, statusError } from "./errors.ts";
import type { Admitted } from "./handler.ts";
import type { Method } from "./params.ts";
import { isObject } from "./protojson.ts";
import { type Binding, respond } from "./respond.ts";
import { decoded, findRoute, type Ids, type Routes } from "./routes.ts";
import { requireVersion, type Version } from "./version.ts";

const ROUTES: Routes<Method> = [
  [/^POST \/message:send$/, "SendMessage"],
  [/^POST \/message:stream$/, "SendStreamingMessage"],
  [/^GET \/tasks$/, "ListTasks"],
  [/^POST \/tasks\/(?<id>[^/]+):cancel$/, "CancelTask"],
  // The specification's text says POST and its proto says GET.
  [/^(GET|POST) \/tasks\/(?<id>[^/]+):subscribe$/, "SubscribeToTask"],
  [/^GET \/tasks\/(?<id>[^/]+)$/, "GetTask"],
  [/^POST \/tasks\/(?<taskId>[^/]+)\/pushNotificationConfigs$/, "CreateTaskPushNotificationConfig"],
  [/^GET \/tasks\/(?<taskId>[^/]+)\/pushNotificationConfigs$/, "ListTaskPushNotificationConfigs"],
  [/^GET \/tasks\/(?<taskId>[^/]+)\/pushNotificationConfigs\/(?<id>[^/]+)$/, "GetTaskPushNotificationConfig"],
  [
    /^DELETE \/tasks\/(?<taskId>[^/]+)\/pushNotificationConfigs\/(?<id>[^/]+)$/,
    "DeleteTaskPushNotificationConfig",
  ],
  [/^GET \/(extendedAgentCard|card)$/, "GetExtendedAgentCard"],
];

export interface Route {
  method: Method;
  version: Version;
  /** Still percent-encoded. */
  ids: Ids;
}

/** Throws `not_found`. */
export function restRoute(httpMethod: string, path: string): Route {
  const plain = path.replace(/^\/v1(?=\/)|\/$/g, "").replace(/%3A/gi, ":");
  const [method, ids] = findRoute(ROUTES, httpMethod, plain);
  return { method, version: path.startsWith("/v1/") ? "0.3" : "1.0", ids };
}

const BINDINGS: Record<Version, Binding> = {
  "1.0": {
    encoding: "proto",
    contentType: "application/a2a+json",
    envelope: ["", ""],
    error: (failure: Failure) => ({ error: statusError(failure) }),
  },
  "0.3": { encoding: "proto", contentType: "application/json", envelope: ["", ""], error: rpcError },
};

/** §11.5. Numbers may stay text, as ProtoJSON allows. */
function fromQuery(request: Request): Metadata {
  const query = new URL(request.url).searchParams;
  const typed = (name: string, value: string) => {
    if (/^include_?artifacts$/i.test(name) && /^(true|false)$/i.test(value))
      return value.toLowerCase() === "true";
    // The plus of a time zone, typed into a URL as it is, arrives as a space.
    return /^status_?timestamp/i.test(name) ? value.replace(" ", "+") : value;
  };
  return Object.fromEntries(
    [...query].filter(([, value]) => value).map(([name, value]) => [name, typed(name, value)]),
  );
}

export async function serveRest(route: Route, admission: Promise<Admitted>): Promise<Response> {
  const binding = BINDINGS[route.version];
  try {
    const admitted = await admission;
    const version = requireVersion(admitted.request);
    if (version !== route.version) {
      throw new FlotillaError(
        "version_not_supported",
        `This is a path of A2A ${route.version}, and the request is ${version}.`,
        "Send A2A-Version: 1.0 to paths such as /message:send, and no version to /v1/message:send.",
      );
    }
    const serve = (given: unknown = {}) => {
      const params = isObject(given) ? { ...given, ...decoded(route.ids) } : given;
      return respond({ ...admitted, version }, binding, route.method, params);
    };
    const { request } = admitted;
    return await (request.method === "POST" ? withPayload(request, serve) : serve(fromQuery(request)));
  } catch (error) {
    const failure = toPublicFailure(error);
    const { status, headers } = refusalInit(failure);
    return Response.json(binding.error(failure), {
      status,
      headers: { ...headers, "content-type": binding.contentType },
    });
  }
}
