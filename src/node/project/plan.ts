// What `flotilla dev` runs, and how to tell that it has changed.
import { createHash } from "node:crypto";
import { filesUnder, readText } from "./files.ts";
import type { RuntimeOptions } from "./runtime.ts";
import type { Bundle } from "./worker.ts";

export type Plan = Pick<RuntimeOptions, "workers" | "settings">;

const codeDigests = new WeakMap<Bundle, string>();

/** A fleet has tens of megabytes of code, most of which stays the same from one reload to the next. */
function mainDigest(bundle: Bundle): string {
  const known = codeDigests.get(bundle);
  const digest =
    known ??
    createHash("sha256")
      .update(bundle.modules[0]?.contents ?? "")
      .digest("hex");
  codeDigests.set(bundle, digest);
  return digest;
}

/** It leaves out the code of the main modules of the Workers named in `except`. */
export function fingerprint({ workers, settings }: Plan, except: string[] = []): string {
  const hash = createHash("sha256").update(JSON.stringify([settings, except]));
  for (const { worker, bundle, settings: own } of workers) {
    const [main, ...others] = bundle.modules;
    const code = except.includes(worker.name) ? undefined : mainDigest(bundle);
    hash.update(JSON.stringify([worker, own, main?.type, main?.path, code]));
    for (const { path, contents = "" } of others) hash.update(path).update(contents);
  }
  return hash.digest("hex");
}

export function migrationsFingerprint({ workers }: Plan): string {
  const hash = createHash("sha256");
  for (const { worker } of workers) {
    hash.update(JSON.stringify([worker.migrations, worker.options.d1Databases]));
    for (const { directory } of Object.values(worker.migrations ?? {})) {
      for (const file of filesUnder(directory)) hash.update(file).update(readText(file));
    }
  }
  return hash.digest("hex");
}
