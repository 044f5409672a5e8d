import { storedKey } from "./session.ts";

/** What the hub or an agent answered instead. `code` is Flotilla's. */
export class Refusal extends Error {
  readonly code: string | undefined;

  constructor(error: ErrorBody) {
    super(error.message);
    this.code = (error.details ?? error.data)?.[0]?.metadata?.code;
  }
}

type Details = { metadata?: { code?: string } }[];

/** A `google.rpc.Status` has `details`, and a JSON-RPC error has `data`. */
export interface ErrorBody {
  message: string;
  details?: Details;
  data?: Details;
}

export function isRefusal(error: unknown, code: string): boolean {
  return error instanceof Refusal && error.code === code;
}

export function authorization(key = storedKey()): Record<string, string> {
  return key ? { authorization: `Bearer ${key}` } : {};
}

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = { ...authorization(), "a2a-version": "1.0", ...init.headers };
  const response = await fetch(path, { ...init, headers }).catch((cause) => {
    throw new Error("The fleet cannot be reached. Check that it is running, and your connection.", { cause });
  });
  if (response.ok) return response;
  const body: { error?: ErrorBody } = await response.json().catch(() => ({}));
  throw new Refusal(body.error?.message ? body.error : { message: `The hub answered ${response.status}.` });
}

export async function getJson<T>(path: string, init?: RequestInit): Promise<T> {
  return (await request(path, init)).json();
}

/** A path or a route from names and ids, which may hold anything. */
export function pathOf(...segments: string[]): string {
  return segments.map((segment) => `/${encodeURIComponent(segment)}`).join("");
}
