// A project is a hub's wrangler.toml at its root, and one folder for each Worker under workers/.
import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { FlotillaError } from "../../base/core/errors.ts";
import { readWorkerConfig, type WorkerConfig } from "./config.ts";

/** The nearest folder at or above `start` that has a package.json, or `start` if none has. */
export function findRoot(start = process.cwd()): string {
  for (let folder = resolve(start); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "package.json"))) return folder;
  }
  return resolve(start);
}

/** The hub's first, if there is a hub. */
export function configPaths(root: string): string[] {
  const workers = join(root, "workers");
  const folders = existsSync(workers) ? readdirSync(workers).sort() : [];
  return [root, ...folders.map((folder) => join(workers, folder))]
    .map((folder) => join(folder, "wrangler.toml"))
    .filter((path) => existsSync(path));
}

export function readProject(root: string): WorkerConfig[] {
  const paths = configPaths(root);
  if (paths.length > 0) return paths.map((path) => readWorkerConfig(path));
  throw new FlotillaError(
    "invalid_project",
    `${root} has no wrangler.toml, and no Worker under workers/.`,
    "Run this inside a project, or make one with `flotilla init DIR`.",
  );
}
