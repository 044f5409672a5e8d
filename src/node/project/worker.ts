import type { V4ModuleDefinition, V4WorkerOptionsShape } from "miniflare";
import type { Unstable_Config } from "wrangler";

export type WorkerKind = "agent" | "tools" | "hub" | "board";

/** All that it takes to run one Worker locally, whether a wrangler.toml or a test described it. */
export interface LocalWorker {
  /** As in URLs and binding names: `support`. */
  name: string;
  /** As Cloudflare knows it: `flotilla-support`. */
  script: string;
  kind: WorkerKind;
  /** The folder that `source` and aliases are resolved from. */
  root: string;
  /** TypeScript in place of `config.main`. */
  source?: string;
  /** What Wrangler bundles it by. */
  config: Partial<Unstable_Config>;
  /** The folder of SQL files for each D1 binding. */
  migrations?: Record<string, { directory: string; table?: string }>;
  options: V4WorkerOptionsShape;
}

export interface Bundle {
  /** The entry module first. */
  modules: V4ModuleDefinition[];
  /** The files of code that went into it, and the folders that were searched for them. */
  inputs: string[];
}

export const COMPATIBILITY_DATE = "2026-12-01";

export const COMPATIBILITY_FLAGS: Record<WorkerKind, string[]> = {
  agent: ["nodejs_compat"],
  tools: ["nodejs_compat"],
  board: ["nodejs_compat"],
  hub: ["nodejs_compat", "queue_consumer_no_wait_for_wait_until"],
};

/** With `find_additional_modules`, it brings an agent's skills into its bundle. */
export const SKILLS_RULE = { type: "Data" as const, globs: ["skills/**"], fallthrough: true };

export const SKILLS_TOML = `find_additional_modules = true
rules = [{ type = "Data", globs = ["skills/**"], fallthrough = true }]`;
