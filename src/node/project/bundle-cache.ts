// A Worker's last bundle, which holds until a file or a folder that it was made from changes.
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { deserialize, serialize } from "node:v8";
import { digest } from "../../base/core/hash.ts";
import { foldersUnder, replaceFile } from "./files.ts";
import type { Bundle, BundleJob } from "./worker.ts";

/** Tests make Workers without end, so a folder's bundles share this many files. */
const SLOTS = 64;
/** Raise it when the same job comes to give another bundle. */
const FORMAT = 2;
const SETTINGS = ["package.json", "package-lock.json", "tsconfig.json"];

const upFrom = (path: string): string[] =>
  path === dirname(path) ? [path] : [path, ...upFrom(dirname(path))];

interface Entry {
  key: string;
  since: number;
  paths: string[];
  bundle: Bundle;
}

/** By file, what this process last read or wrote. A reload would otherwise read every Worker's bundle again. */
const inMemory = new Map<string, Entry>();

function holds(entry: Entry | undefined, key: string): entry is Entry {
  const changedAt = (path: string) => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? Infinity;
  return entry?.key === key && entry.paths.every((path) => changedAt(path) < entry.since);
}

function read(file: string, key: string): Bundle | undefined {
  const known = inMemory.get(file);
  if (holds(known, key)) return known.bundle;
  const stored: Entry | undefined = existsSync(file) ? deserialize(readFileSync(file)) : undefined;
  if (!holds(stored, key)) return undefined;
  inMemory.set(file, stored);
  return stored.bundle;
}

/** Call it before bundling: a file that changes while Wrangler runs must count as newer than the bundle. */
export function cacheOf(job: BundleJob) {
  const { root, config } = job;
  const folder = join(root, ".wrangler", "flotilla");
  // Made later, it would be a change to the Worker's folder.
  mkdirSync(folder, { recursive: true });
  const since = Date.now();
  const searched = config.base_dir ?? (config.main && dirname(config.main));
  const above = upFrom(searched ?? root).flatMap((each) => SETTINGS.map((name) => join(each, name)));
  const settings = [...above, resolve(root, config.tsconfig ?? "tsconfig.json")].filter(existsSync);
  const key = digest(JSON.stringify([FORMAT, job, settings]));
  const file = join(folder, `bundle-${Number.parseInt(key.slice(0, 4), 16) % SLOTS}`);
  return {
    bundle: read(file, key),
    keep(bundle: Bundle): void {
      // Wrangler does not say what a custom build reads, nor where an imported text or binary file is.
      const others = bundle.modules.slice(1).map(({ path }) => path);
      if (config.build?.command || config.no_bundle || !others.every(existsSync)) return;
      const files = [...bundle.inputs.filter(existsSync), ...others];
      const tree = searched ? foldersUnder(searched) : [];
      const paths = [...new Set([...settings, ...files, ...files.map(dirname), ...tree])];
      const entry = { key, since, paths, bundle };
      inMemory.set(file, entry);
      replaceFile(file, serialize(entry));
    },
  };
}
