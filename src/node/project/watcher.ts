// Tells `flotilla dev` of each change to a file that the fleet is made from, or may come to be.
import { existsSync, type FSWatcher, watch } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { filesUnder, foldersUnder } from "./files.ts";
import type { Plan } from "./plan.ts";
import type { Bundle } from "./worker.ts";

export interface WatchOptions {
  root: string;
  /** The whole project, if empty. */
  configs: string[];
  persistTo: string;
}

/** It watches folders, not files: editors save by replacing a file, and new files count too. */
export class Watcher {
  readonly #options: WatchOptions;
  readonly #onChange: (path: string) => void;
  readonly #ownInputs = new WeakMap<Bundle, string[]>();
  #watchers: FSWatcher[] = [];
  #inputs = new Set<string>();

  constructor(options: WatchOptions, onChange: (path: string) => void) {
    this.#options = options;
    this.#onChange = onChange;
  }

  /** Without a plan it keeps the inputs of the last one, and looks for new folders. */
  update(plan: Plan | undefined): void {
    const { root, configs, persistTo } = this.#options;
    if (plan) this.#inputs = new Set(plan.workers.flatMap(({ bundle }) => this.#inputsOf(bundle)));
    const sources = [
      join(root, "workers"),
      ...configs.map((path) => dirname(resolve(path))).filter((folder) => folder !== root),
      ...(plan?.workers ?? []).flatMap(
        ({ worker: { config } }) => (config.build?.command && config.build.watch_dir) || [],
      ),
    ].flatMap((folder) => foldersUnder(resolve(folder)));
    const previous = this.#watchers.splice(0);
    for (const folder of new Set([root, ...sources, ...[...this.#inputs].map(dirname)])) {
      if (!existsSync(folder) || folder.startsWith(persistTo + sep)) continue;
      const watcher = watch(folder, (_, name) => {
        const path = join(folder, name ?? "");
        // The root also holds what is no source, such as a file that this process logs to.
        const isSource = /^(wrangler\.toml|\.dev\.vars|workers)$/.test(name ?? "") || this.#inputs.has(path);
        if (folder !== root || isSource) this.#onChange(path);
      });
      this.#watchers.push(watcher.on("error", () => watcher.close()));
    }
    // Closing them last loses no event that is on its way.
    for (const watcher of previous) watcher.close();
  }

  /** Finding them may mean a walk through the whole project, so it is done once for each bundle. */
  #inputsOf(bundle: Bundle): string[] {
    const inputs =
      this.#ownInputs.get(bundle) ??
      [...bundle.inputs, ...dataFiles(this.#options.root, bundle)].filter(
        (input) => !input.includes(`${sep}node_modules${sep}`),
      );
    this.#ownInputs.set(bundle, inputs);
    return inputs;
  }
}

/** Of a text or binary file that code imports, Wrangler keeps only the name, behind a hash. */
function dataFiles(root: string, { modules }: Bundle): string[] {
  const paths = modules.slice(1).map(({ path }) => path);
  const names = paths
    .filter((path) => !existsSync(path))
    .map((path) => basename(path).replace(/^[0-9a-f]{40}-/, ""));
  const found = names.length > 0 ? filesUnder(root).filter((file) => names.includes(basename(file))) : [];
  return [...paths.filter(existsSync), ...found];
}
