import type { MiddlewareHandler } from "hono";
import { cors } from "hono/cors";

// Any origin may call: a credential is never a cookie, so a page can send only one that it was given.
const anyOrigin = cors({
  allowMethods: ["GET", "POST", "DELETE"],
  exposeHeaders: ["A2A-Extensions", "X-A2A-Extensions", "ETag", "Retry-After", "WWW-Authenticate"],
  maxAge: 7200,
});

/** CORS. Only browsers send `Origin`, and other callers are spared the copy of the response that it costs. */
export const allowBrowsers: MiddlewareHandler = (c, next) =>
  c.req.header("origin") ? anyOrigin(c, next) : next();
