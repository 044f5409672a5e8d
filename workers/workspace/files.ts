import { FlotillaError } from "flotilla";
import type { Call } from "flotilla/tools";

export const MAX_BYTES = 5_000_000;

export function checkBytes({ length }: Uint8Array): void {
  if (length > MAX_BYTES)
    throw new FlotillaError("limit_exceeded", "The file is over the limit of 5 MB.", "Split it.");
}

/** One caller's files. R2 keys are flat and the prefix has a single slash, so no path leads to another's. */
export function filesOf({ env, caller }: Call) {
  const bucket = env.FILES;
  const home = `${encodeURIComponent(caller.id)}/`;
  return {
    async write(path: string, text: string) {
      const bytes = new TextEncoder().encode(text);
      checkBytes(bytes);
      await bucket.put(home + path, bytes);
      return { path, bytes: bytes.length };
    },

    async read(path: string) {
      const object = await bucket.get(home + path);
      if (object) return object.text();
      throw new FlotillaError("not_found", `There is no file "${path}".`, "Look for it with list_files.");
    },

    async list(prefix: string, after?: string) {
      const page = await bucket.list({ prefix: home + prefix, startAfter: after && home + after });
      const files = page.objects.map(({ key, size }) => ({ path: key.slice(home.length), bytes: size }));
      return { files, more: page.truncated };
    },

    delete: (path: string) => bucket.delete(home + path),
  };
}
