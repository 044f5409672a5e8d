// An agent's few routes are a table of patterns. A router's `:name` would take the colons of A2A's paths for its own.

import { FlotillaError } from "../../base/core/errors.ts";
import { forwardedBase } from "../../base/fleet/forward.ts";
import { invalidParams } from "./protojson.ts";

/** Each pattern is for a method and a path, as in `GET /tasks/1`. Its named groups are the path's ids. */
export type Routes<Target> = [RegExp, Target][];
export type Ids = Record<string, string>;

export function notFound(): FlotillaError {
  return new FlotillaError(
    "not_found",
    "Nothing is served at this address.",
    "Check the path and the method.",
  );
}

/** A request's URL is absolute and normalised, so it needs no parser. */
export function splitUrl({ url }: Request): { origin: string; path: string; search: string } {
  const start = url.indexOf("/", url.indexOf("//") + 2);
  const query = url.indexOf("?", start);
  const end = query === -1 ? url.length : query;
  return { origin: url.slice(0, start), path: url.slice(start, end), search: url.slice(end) };
}

/** The agent's address, as its caller sees it. */
export function baseOf(request: Request): string {
  return forwardedBase(request) ?? splitUrl(request).origin;
}

/** The ids are still percent-encoded. Throws `not_found`. */
export function findRoute<Target>(routes: Routes<Target>, method: string, path: string): [Target, Ids] {
  const line = `${method} ${path}`;
  for (const [pattern, target] of routes) {
    const match = pattern.exec(line);
    if (match) return [target, match.groups ?? {}];
  }
  throw notFound();
}

export function decoded(ids: Ids): Ids {
  try {
    return Object.fromEntries(Object.entries(ids).map(([name, id]) => [name, decodeURIComponent(id)]));
  } catch {
    throw invalidParams("an id in the path is not percent-encoded UTF-8");
  }
}
