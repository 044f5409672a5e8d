// Keeps a project running, and starts it again whenever what would run has changed.
import { join } from "node:path";
import { describeFailure, FlotillaError, messageOf } from "../../base/core/errors.ts";
import { bundleAll } from "./bundle.ts";
import { startBundler } from "./bundler.ts";
import { readWorkerConfig, toLocalWorker } from "./config.ts";
import { writeDeclarations } from "./declarations.ts";
import { DevRuntime, type DevRuntimeOptions, type Running } from "./dev-runtime.ts";
import { fingerprint, migrationsFingerprint, type Plan } from "./plan.ts";
import { readProject } from "./project.ts";
import { rehearseAgent } from "./rehearsal.ts";
import { readSettings, readSettingsFile, type Settings } from "./settings.ts";
import { Watcher, type WatchOptions } from "./watcher.ts";
import { danglingBindings, isSiblingBinding } from "./wiring.ts";
import type { LocalWorker } from "./worker.ts";

export interface DevOptions extends WatchOptions, DevRuntimeOptions {
  overrides: Settings;
  print(line: string): void;
  onReload(urls: Record<string, string>): void;
}

const SETTLE_MS = 50;
const PREPARE_AFTER_MS = 100;

const versionOf = (plan: Plan) => fingerprint(plan) + migrationsFingerprint(plan);

export class DevServer {
  readonly #options: DevOptions;
  readonly #runtime: DevRuntime;
  readonly #watcher: Watcher;
  /** The files that have changed since the last reload began. */
  readonly #changed = new Set<string>();
  /** The Workers whose code was edited last, and so is likely to be edited next. */
  #edited: string[] = [];
  /** The version that last started, and the version or error that the last reload ended in. */
  #version?: string;
  #outcome?: string;
  #timer?: NodeJS.Timeout;
  #reloading = false;

  constructor(options: DevOptions) {
    this.#options = options;
    this.#runtime = new DevRuntime(options);
    this.#watcher = new Watcher(options, (path) => {
      this.#changed.add(path);
      if (!this.#reloading) this.#reloadSoon();
    });
  }

  async start(): Promise<{ workers: LocalWorker[]; urls: Record<string, string>; settings: Settings }> {
    // Even if every bundle is cached, the first edit should not wait for Wrangler to load.
    startBundler().catch(() => undefined);
    const plan = await this.#plan();
    this.#version = versionOf(plan);
    const { urls } = await this.#runtime.run(plan);
    this.#watcher.update(plan);
    return { workers: plan.workers.map(({ worker }) => worker), urls, settings: plan.settings };
  }

  async #plan(): Promise<Plan> {
    const { root, configs, overrides, inspectorPort } = this.#options;
    const fleet = configs.length > 0 ? configs.map((path) => readWorkerConfig(path)) : readProject(root);
    const [dangling] = danglingBindings(fleet, isSiblingBinding);
    if (dangling)
      throw new FlotillaError("invalid_project", dangling, "Add that Worker, or remove the binding.");
    if (configs.length === 0) writeDeclarations(root, fleet);
    const declared = fleet.flatMap(({ config }) => config.secrets?.required ?? []);
    const built = await bundleAll(fleet.map(toLocalWorker), inspectorPort !== undefined);
    const workers = built.map(({ worker, bundle }) => ({
      worker,
      bundle,
      settings: worker.root === root ? {} : readSettingsFile(join(worker.root, ".dev.vars")),
    }));
    return { workers, settings: { ...readSettings(root, declared), ...overrides } };
  }

  #reloadSoon(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#reload(), SETTLE_MS);
  }

  async #reload(): Promise<void> {
    const { print } = this.#options;
    const before = this.#outcome;
    let plan: Plan | undefined;
    this.#reloading = true;
    try {
      const edited = this.#takeEdited();
      if (edited.length > 0) this.#edited = edited;
      // The other Workers load while these are bundled.
      [plan] = await Promise.all([this.#plan(), this.#runtime.prepare(edited)]);
      // The new code answers before `run` returns, and a file that it newly imports may change at once.
      this.#watcher.update(plan);
      this.#outcome = versionOf(plan);
      if (!this.#runtime.running || this.#outcome !== this.#version) {
        const running = await this.#runtime.run(plan);
        this.#version = this.#outcome;
        this.#options.onReload(running.urls);
        for (const { worker } of plan.workers)
          if (worker.kind === "agent") void this.#rehearse(running, worker);
      }
    } catch (error) {
      this.#outcome = error instanceof FlotillaError ? describeFailure(error) : messageOf(error);
      print(this.#outcome);
      print(
        this.#runtime.running ? "The last version that started is still running." : "Waiting for a change.",
      );
    }
    this.#watcher.update(plan);
    this.#reloading = false;
    // A custom build changes files itself, so going round again stops once it makes no difference.
    const builds = !plan || plan.workers.some(({ worker }) => worker.config.build?.command);
    if (this.#changed.size > 0 && (!builds || this.#outcome !== before)) this.#reloadSoon();
    else this.#prepareSoon();
  }

  /** A standby keeps a core busy as it loads, so the requests that have waited for the reload go first. */
  #prepareSoon(): void {
    this.#timer = setTimeout(() => this.#runtime.prepare(this.#edited), PREPARE_AFTER_MS);
  }

  /** The Workers whose code is made from a file that has changed. The changes then count as seen. */
  #takeEdited(): string[] {
    const edited = (this.#runtime.running?.plan.workers ?? []).filter(
      ({ bundle }) =>
        bundle.modules[0]?.type === "ESModule" && bundle.inputs.some((path) => this.#changed.has(path)),
    );
    this.#changed.clear();
    return edited.map(({ worker }) => worker.name);
  }

  /** Says which of an agent's waiting tasks the code that now runs cannot go on with. */
  async #rehearse(running: Running, { name, script }: LocalWorker): Promise<void> {
    const { print } = this.#options;
    const agent = { url: running.urls[name] as string, key: running.operatorKey };
    try {
      const objects = await running.miniflare.listDurableObjectIds("Tasks", script);
      const { findings } = await rehearseAgent(name, { from: agent, objects, under: agent });
      for (const { text } of findings) print(text);
    } catch (error) {
      // A later reload cuts this one off, and makes a report of its own.
      if (running === this.#runtime.running)
        print(`The tasks of ${name} could not be rehearsed: ${messageOf(error)}`);
    }
  }
}
