import { usageError } from "./command.ts";

/**
 * npm keeps for itself the flags that come before `--`, and leaves only a variable behind. Ignoring them
 * would turn `npm run deploy --dry-run` into a real deploy.
 */
export function flagsKeptByNpm(flags: Record<string, { type: string }>): string[] {
  return Object.entries(flags).flatMap(([name, { type }]) => {
    const value = process.env[`npm_config_${name.replaceAll("-", "_")}`];
    if (!value || value === "false") return [];
    if (type === "boolean") return `--${name}`;
    if (value !== "true") return `--${name}=${value}`;
    throw usageError(
      `npm took --${name} for itself. Put \`--\` before it: npm run <script> -- --${name} ...`,
    );
  });
}
