// Any origin may call: a credential is never a cookie, so a page can send only one that it was given.
import type { MiddlewareHandler } from "hono";

const ALLOWED = {
  "access-control-allow-origin": "*",
  "access-control-expose-headers": "A2A-Extensions,X-A2A-Extensions,ETag,Retry-After,WWW-Authenticate",
};

function preflight({ headers }: Request): Response {
  const asked = headers.get("access-control-request-headers");
  return new Response(null, {
    status: 204,
    headers: {
      ...ALLOWED,
      "access-control-allow-methods": "GET,POST,DELETE",
      "access-control-max-age": "7200",
      ...(asked && { "access-control-allow-headers": asked, vary: "Access-Control-Request-Headers" }),
    },
  });
}

/** Only browsers send `Origin`, and other callers are spared the copy of the response that CORS costs. */
export function withCors(request: Request, serve: () => Promise<Response>): Promise<Response> | Response {
  if (!request.headers.has("origin")) return serve();
  if (request.method === "OPTIONS") return preflight(request);
  return serve().then((response) => {
    const copy = new Response(response.body, response);
    for (const [name, value] of Object.entries(ALLOWED)) copy.headers.set(name, value);
    return copy;
  });
}

/** `withCors` for the hub's routes. */
export const allowBrowsers: MiddlewareHandler = async (c, next) => {
  const response = await withCors(c.req.raw, () => next().then(() => c.res));
  if (!c.finalized || response !== c.res) c.res = response;
};
