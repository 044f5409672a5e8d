// One workerd process that runs a whole fleet. `flotilla dev` and `flotilla/testing` both stand on it.
import { join } from "node:path";
import {
  convertV4MiniflareOptions,
  Miniflare,
  type V4FetchHandler,
  type V4SharedOptions,
  type V4WorkerOptions,
} from "miniflare";
import { applyMigrations } from "./migrations.ts";
import type { Bundle, LocalWorker } from "./worker.ts";

export interface RuntimeOptions {
  /** The first one answers on the main port. */
  workers: { worker: LocalWorker; bundle: Bundle; settings?: Record<string, string> }[];
  /** They reach every Worker, and win over its `vars` as secrets do. */
  settings: Record<string, string>;
  /** Without it, storage lasts only as long as the runtime. */
  persistTo?: string;
  /** By Worker name. The system chooses those that are missing. */
  ports?: Record<string, number>;
  /** `false` leaves out FLOTILLA_LOCAL, so that the Workers behave as deployed ones. */
  local?: boolean;
  /** `false` if `persistTo` is known to have every D1 migration. */
  migrate?: boolean;
  inspect?: boolean;
  inspectorPort?: number;
  /** Each Worker is then a debugger's target at `inspectorPort`, under its script's name. */
  forDebugger?: boolean;
  /** A handler gets each `fetch`, and Miniflare lets TCP sockets past it. `"none"` stops both. */
  outbound?: V4FetchHandler | "none";
  onLog(log: { level: string; message: string }): void;
}

export interface Runtime {
  miniflare: Miniflare;
  /** By Worker name, without a trailing slash. */
  urls: Record<string, string>;
  ports: Record<string, number>;
}

export const HOST = "127.0.0.1";
const LOCAL = "flotilla:local";
const NO_NETWORK = "flotilla:no-network";

export async function startRuntime(options: RuntimeOptions): Promise<Runtime> {
  return whenReady(new Miniflare(convertV4MiniflareOptions(toMiniflareOptions(options))), options);
}

export function toMiniflareOptions(
  options: RuntimeOptions,
): V4SharedOptions & { workers: V4WorkerOptions[] } {
  const { settings, ports = {}, local = true } = options;
  const scripts = options.workers.map(({ worker }) => worker.script);
  const workers = options.workers.map(
    ({ worker, bundle, settings: own }, index): V4WorkerOptions => ({
      ...worker.options,
      name: worker.script,
      modulesRoot: worker.root,
      modules: bundle.modules,
      bindings: { ...worker.options.bindings, ...settings, ...own },
      serviceBindings: { ...withinFleet(worker, scripts), ...(local && { FLOTILLA_LOCAL: LOCAL }) },
      outboundService: options.outbound === "none" ? NO_NETWORK : options.outbound,
      unsafeInspectorProxy: options.forDebugger,
      unsafeDirectSockets: index === 0 ? [] : [{ host: HOST, port: ports[worker.name] ?? 0 }],
    }),
  );
  if (local) workers.push(answering(LOCAL, 204));
  if (options.outbound === "none") workers.push(answering(NO_NETWORK, 503));
  return {
    workers,
    host: HOST,
    port: ports[options.workers[0]?.worker.name ?? ""] ?? 0,
    // The real `Request.cf` would have to be downloaded.
    cf: false,
    unsafeTriggerHandlers: true,
    telemetry: { enabled: false },
    // The same layout as `wrangler dev --persist-to`.
    resourcePersistencePath: options.persistTo && join(options.persistTo, "v3"),
    inspectorPort: options.inspectorPort,
    unsafeInspectDurableObjects: options.inspect,
    handleStructuredLogs: options.onLog,
  };
}

/** Waits for its ports and applies the migrations. If either fails, workerd is ended. */
export async function whenReady(
  miniflare: Miniflare,
  { workers, migrate = true }: Pick<RuntimeOptions, "workers" | "migrate">,
): Promise<Runtime> {
  try {
    const main = await miniflare.ready;
    const urls: Record<string, string> = {};
    for (const [index, { worker }] of workers.entries()) {
      urls[worker.name] = (index === 0 ? main : await miniflare.unsafeGetDirectURL(worker.script)).origin;
      if (migrate) await applyMigrations(miniflare, worker);
    }
    const bound = Object.entries(urls).map(([name, url]) => [name, Number(new URL(url).port || 80)]);
    return { miniflare, urls, ports: Object.fromEntries(bound) };
  } catch (error) {
    // After a failed start, `dispose` cleans up and then throws the same error again.
    await miniflare.dispose().catch(() => undefined);
    throw error;
  }
}

function answering(name: string, status: number): V4WorkerOptions {
  return {
    name,
    modules: true,
    script: `export default { fetch: () => new Response(null, { status: ${status} }) };`,
  };
}

/** workerd does not start with a binding to a Worker that it does not run. */
function withinFleet({ options }: LocalWorker, scripts: string[]) {
  return Object.fromEntries(
    Object.entries(options.serviceBindings ?? {}).filter(
      ([, target]) =>
        typeof target !== "object" ||
        !("name" in target) ||
        typeof target.name !== "string" ||
        scripts.includes(target.name),
    ),
  );
}
