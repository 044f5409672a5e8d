// The hub passes a public request on untouched, and the Worker behind it authenticates it as its own.

const FORWARDED = "https://public.fleet";
const BASE_HEADER = "flotilla-base-url";

/** `base` is the Worker's address as the caller sees it, and `path` the rest of the URL. */
export function forward(target: Fetcher, request: Request, base: string, path: string): Promise<Response> {
  // The slash keeps a caller's text out of the host, which is what marks the request as untrusted.
  const forwarded = new Request(`${FORWARDED}/${path.replace(/^\//, "")}`, request);
  forwarded.headers.set(BASE_HEADER, base);
  return target.fetch(forwarded);
}

/** At a `Fleet` entrypoint: the public address if the hub forwarded this request, else nothing. */
export function forwardedBase(request: Request): string | undefined {
  if (!request.url.startsWith(`${FORWARDED}/`)) return undefined;
  return request.headers.get(BASE_HEADER) ?? FORWARDED;
}
