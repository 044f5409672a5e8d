// The modules that `wrangler deploy` would upload for each Worker.
import { fork } from "node:child_process";
import { once } from "node:events";
import { extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { FlotillaError } from "../core/errors.ts";
import { WRANGLER_ENV } from "./config.ts";
import type { Bundle, LocalWorker } from "./worker.ts";

const DRY_RUN = join(import.meta.dirname, `dry-run${extname(import.meta.filename)}`);

/** Wrangler gets a process of its own, because it takes its settings from the environment and prints. */
export async function bundleAll(workers: LocalWorker[]): Promise<{ worker: LocalWorker; bundle: Bundle }[]> {
  // A test runner sets NODE_ENV, and Wrangler would write that into the code.
  const quiet = { NODE_ENV: undefined, WRANGLER_LOG: "error", WRANGLER_WRITE_LOGS: "false" };
  const child = fork(DRY_RUN, {
    env: { ...process.env, ...WRANGLER_ENV, ...quiet },
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  let bundles: Bundle[] | undefined;
  child.once("message", (message: Bundle[]) => (bundles = message));
  child.send(workers.map(({ name, root, source, config }) => ({ name, root, source, config })));
  const [problem] = await Promise.all([child.stderr && text(child.stderr), once(child, "close")]);
  if (bundles) return bundles.map((bundle, index) => ({ worker: workers[index] as LocalWorker, bundle }));
  const next = workers.some(({ config }) => config.build?.command?.includes("flotilla/console/build"))
    ? "The console comes built: remove the [build] table from the hub's wrangler.toml."
    : "Correct the code.";
  throw new FlotillaError("build_failed", stripVTControlCharacters(problem ?? ""), next);
}
