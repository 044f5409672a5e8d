import type { V4WorkerOptionsShape } from "miniflare";

export type WorkerKind = "agent" | "tools" | "hub" | "board";

export interface ModuleRule {
  type: string;
  globs: string[];
}

/** All that it takes to run one Worker locally, whether a wrangler.toml or a test described it. */
export interface LocalWorker {
  /** As in URLs and binding names: `support`. */
  name: string;
  /** As Cloudflare knows it: `flotilla-support`. */
  script: string;
  kind: WorkerKind;
  /** The folder that `source` and aliases are resolved from. */
  root: string;
  entry: { main: string } | { source: string };
  build?: { command?: string; cwd?: string; watch_dir?: string | string[] };
  rules?: ModuleRule[];
  /** Wrangler's `find_additional_modules`: every file under this folder that a rule matches is bundled. */
  modulesUnder?: string;
  alias?: Record<string, string>;
  define?: Record<string, string>;
  /** The folder of SQL files for each D1 binding. */
  migrations?: Record<string, { directory: string; table?: string }>;
  options: V4WorkerOptionsShape;
}

export const COMPATIBILITY_DATE = "2026-12-01";

export const COMPATIBILITY_FLAGS: Record<WorkerKind, string[]> = {
  agent: ["nodejs_compat"],
  tools: ["nodejs_compat"],
  board: ["nodejs_compat"],
  hub: ["nodejs_compat", "queue_consumer_no_wait_for_wait_until"],
};

/** With `find_additional_modules`, it brings an agent's skills into its bundle. */
export const SKILLS_RULE = { type: "Data", globs: ["skills/**"], fallthrough: true };

export const SKILLS_TOML = `find_additional_modules = true
rules = [{ type = "Data", globs = ["skills/**"], fallthrough = true }]`;
