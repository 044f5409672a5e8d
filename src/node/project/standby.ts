// A workerd that loads a fleet while another one still serves it. workerd evaluates its Workers one after another,
// and only then opens storage. An import that it has to ask Node for blocks it, so Node can hold it at
// the code of a Worker that is still being edited, and again behind the last Worker.
import { basename, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import {
  convertV4MiniflareOptions,
  Miniflare,
  parseModuleFallbackRequest,
  type Request,
  Response,
  type V4ModuleDefinition,
  type V4WorkerOptions,
} from "miniflare";
import { FlotillaError } from "../../base/core/errors.ts";
import { decodeLineTable, placeOf } from "../../base/core/line-table.ts";
import { ownFrames } from "./log-lines.ts";
import { type Runtime, type RuntimeOptions, toMiniflareOptions, whenReady } from "./runtime.ts";
import { COMPATIBILITY_DATE } from "./worker.ts";

type Workers = RuntimeOptions["workers"];

/** The Worker that workerd evaluates last. */
const LAST = "flotilla:last";

/** The main module of a Worker whose own comes later. Its name is all that tells Node which Worker asks. */
const loaderName = (script: string) => `flotilla-loader-${script.replace(/\W/g, "-")}.js`;

export class Standby {
  readonly #options: RuntimeOptions;
  readonly #miniflare: Miniflare;
  readonly #code = Promise.withResolvers<Workers>();
  readonly #loaded = Promise.withResolvers<void>();
  readonly #released = Promise.withResolvers<void>();
  /** What Workers log as they are evaluated, until it is known that they will run. */
  #heldLogs?: Parameters<RuntimeOptions["onLog"]>[0][] = [];

  /** The main modules of the Workers named in `pending` are left for `load`. */
  constructor(options: RuntimeOptions, pending: string[]) {
    this.#options = options;
    const { workers, ...shared } = toMiniflareOptions({
      ...options,
      onLog: (log) => (this.#heldLogs ? this.#heldLogs.push(log) : options.onLog(log)),
    });
    const scripts = options.workers.flatMap(({ worker }) =>
      pending.includes(worker.name) ? worker.script : [],
    );
    const isPending = ({ name = "" }: V4WorkerOptions) => scripts.includes(name);
    // The main port leads to the first Worker, or by a route to another. A route would pass its static assets by.
    const isLate = (each: V4WorkerOptions) => isPending(each) && !(each === workers[0] && each.assets);
    const ordered = [...workers.filter((each) => !isLate(each)), ...workers.filter(isLate)].map((each) => ({
      ...(isPending(each) ? withLoader(each) : each),
      ...(each === workers[0] && isLate(each) && { routes: ["*/*"] }),
    }));
    const last = withLoader({
      name: LAST,
      compatibilityDate: COMPATIBILITY_DATE,
      modules: [{ type: "ESModule", path: "last.js" }],
    });
    this.#miniflare = new Miniflare(
      convertV4MiniflareOptions({
        ...shared,
        workers: [...ordered, last],
        unsafeModuleFallbackService: (request) => this.#answerImport(request),
      }),
    );
    this.#miniflare.ready.catch(this.#loaded.reject);
    this.#loaded.promise.catch(() => undefined);
  }

  /** Gives the pending Workers their code, and waits until all are evaluated. If one throws, so does this. */
  async load(workers: Workers): Promise<void> {
    this.#code.resolve(workers);
    try {
      await this.#loaded.promise;
      // workerd logs a Worker's error and goes on to the next. That line comes down another pipe than the import.
      await setImmediate();
      const problems = (this.#heldLogs ?? []).flatMap(
        ({ message }) => startupProblem(message, workers) ?? [],
      );
      if (problems.length > 0)
        throw new FlotillaError("build_failed", problems.join(""), "Correct the code.");
    } catch (error) {
      await this.discard();
      throw error;
    }
  }

  /** Call it after `load`, once the workerd that had the storage has ended. */
  takeOver({ migrate }: Pick<RuntimeOptions, "migrate">): Promise<Runtime> {
    for (const log of this.#heldLogs ?? []) this.#options.onLog(log);
    this.#heldLogs = undefined;
    this.#released.resolve();
    return whenReady(this.#miniflare, { workers: this.#options.workers, migrate });
  }

  async discard(): Promise<void> {
    await this.#miniflare.dispose().catch(() => undefined);
  }

  async #answerImport(request: Request): Promise<Response> {
    const asked = await parseModuleFallbackRequest(request);
    const loader = basename(asked?.referrer ?? "");
    if (!asked || !loader.startsWith("flotilla-loader-")) return new Response(null, { status: 404 });
    // The older protocol, of Workers with an early compatibility date, names modules without the first slash.
    const name = asked.specifier.replace(/^\//, "");
    if (loader === loaderName(LAST)) {
      this.#loaded.resolve();
      await this.#released.promise;
      return Response.json({ name, esModule: "export default {};" });
    }
    const workers = await this.#code.promise;
    const main = workers.find(({ worker }) => loaderName(worker.script) === loader)?.bundle.modules[0];
    return main
      ? Response.json({ name, esModule: String(main.contents) })
      : new Response(null, { status: 404 });
  }
}

function withLoader(worker: V4WorkerOptions): V4WorkerOptions {
  const [main, ...others] = worker.modules as [V4ModuleDefinition];
  const from = JSON.stringify(`./${basename(main.path)}`);
  const loader: V4ModuleDefinition = {
    type: "ESModule",
    path: join(main.path, "..", loaderName(worker.name ?? "")),
    contents: `export * from ${from}; export { default } from ${from};`,
  };
  return { ...worker, modules: [loader, ...others], unsafeUseModuleFallbackService: true };
}

/** If workerd's line says that one of these Workers threw as it loaded, the same with the user's files and lines. */
function startupProblem(line: string, workers: Workers): string | undefined {
  const [, script, thrown = ""] = /^service core:user:(\S+): (?:Uncaught )?(.*)/s.exec(line) ?? [];
  const failed = workers.find(({ worker }) => worker.script === script);
  if (!failed) return undefined;
  const table = failed.bundle.lineTable && decodeLineTable(failed.bundle.lineTable);
  const stack = thrown.replace(/^ +at \S+:(\d+):(\d+).*/gm, (frame, row, column) => {
    const place = table && placeOf(table, Number(row), Number(column));
    return place ? `    at ${place}` : frame;
  });
  return `${failed.worker.name} does not start.\n${ownFrames(stack) ?? stack}\n`;
}
