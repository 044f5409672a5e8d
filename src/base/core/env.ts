/// <reference types="node" preserve="true" />
/// <reference types="@cloudflare/workers-types" preserve="true" />
/** A Worker's bindings and settings. `docs/settings.md` lists the ones that Flotilla reads. */
export type Env = Cloudflare.Env & Readonly<Record<string, unknown>>;

/** A text setting. Blank counts as unset, as `KEY=` in `.dev.vars` means. */
export function setting(env: Env, name: string): string | undefined {
  const value = env[name];
  return (typeof value === "string" && value.trim()) || undefined;
}

export function isFetcher(value: unknown): value is Fetcher {
  return typeof (value as Partial<Fetcher> | null | undefined)?.fetch === "function";
}

/**
 * Whether this Worker runs on a developer's machine. The sign is a service binding that only the local
 * runner adds. No variable or secret can stand in for one, so it cannot be deployed by accident.
 */
export function isLocal(env: Env): boolean {
  return isFetcher(env.FLOTILLA_LOCAL);
}
