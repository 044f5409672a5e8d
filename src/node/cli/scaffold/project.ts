// What `add` and `remove` share: the project as it stands, and changes that are made all together or not at all.
import { relative } from "node:path";
import { FlotillaError } from "../../../base/core/errors.ts";
import { NAME } from "../../../base/fleet/bindings.ts";
import type { WorkerConfig } from "../../project/config.ts";
import { readText, writeText } from "../../project/files.ts";
import type { TomlFile } from "../../project/toml-edit.ts";
import { shown } from "../../project/wiring.ts";
import { usageError } from "../command.ts";

const KINDS = ["agent", "tools", "skill", "board"] as const;

export function kindAndName(positionals: string[]): { kind: (typeof KINDS)[number]; name: string } {
  const kind = KINDS.find((each) => each === positionals[0]);
  const [, name = kind === "board" ? kind : undefined, ...rest] = positionals;
  if (!kind || !name || rest.length > 0) throw usageError("Give a kind and one name.");
  return { kind, name: checkedName(name) };
}

/** Leaves room in a Worker's 63 characters for a prefix and an environment. */
const MAX_NAME = 24;

export function slug(text: string): string {
  const words = text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z][a-z0-9]*|(?<=[a-z].*)[a-z0-9]+/g);
  return (words ?? []).join("-").slice(0, MAX_NAME).replace(/-$/, "");
}

export function checkedName(name: string): string {
  if (NAME.test(name) && name.length <= MAX_NAME) return name;
  const hint = slug(name) ? ` Try "${slug(name)}".` : "";
  throw usageError(
    `"${name}" is no name: use up to ${MAX_NAME} lowercase letters, digits and hyphens, a letter first.${hint}`,
  );
}

export function findAgent(fleet: WorkerConfig[], name: string | undefined): WorkerConfig {
  const agents = fleet.filter(({ kind }) => kind === "agent");
  const found =
    name === undefined && agents.length === 1 ? agents[0] : agents.find((agent) => agent.name === name);
  if (found) return found;
  const problem = name === undefined ? "Say which agent with --for." : `No agent is named "${name}".`;
  throw new FlotillaError(
    "invalid_project",
    problem,
    `There are: ${agents.map((agent) => agent.name).join(", ") || "none"}.`,
  );
}

export function tomlOf(worker: WorkerConfig): TomlFile {
  return { path: shown(worker), text: readText(worker.path) };
}

/** Takes whole texts by path, so that a refusal while they are worked out leaves every file as it was. */
export function writeAll(files: Map<string, string>): void {
  for (const [path, text] of files) {
    const before = readText(path);
    if (text === before) continue;
    writeText(path, text);
    console.log(`${before ? "Changed" : "Wrote  "} ${relative(process.cwd(), path)}`);
  }
}
