import { relative } from "node:path";
import type { WorkerConfig } from "./config.ts";

export const shown = (worker: WorkerConfig) => relative(process.cwd(), worker.path);

export const isSiblingBinding = (binding: string) => /^(AGENT|TOOLS)_/.test(binding);

/** One sentence for each service binding whose Worker is not in the fleet. */
export function danglingBindings(fleet: WorkerConfig[]): string[] {
  return fleet.flatMap((worker) =>
    (worker.config.services ?? [])
      .filter(({ service }) => !fleet.some(({ config }) => config.name === service))
      .map(
        ({ binding, service }) =>
          `${shown(worker)} binds ${binding} to "${service}", and no Worker here has that name.`,
      ),
  );
}
