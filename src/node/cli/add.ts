import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { parseArgs } from "node:util";
import { FlotillaError } from "../../base/core/errors.ts";
import type { WorkerConfig } from "../project/config.ts";
import { writeDeclarations } from "../project/declarations.ts";
import { filesUnder, readText } from "../project/files.ts";
import { findRoot, readProject } from "../project/project.ts";
import { addService, addTopLevel } from "../project/toml-edit.ts";
import { bundlesSkills, prefixOf, pushQueue, siblingBinding } from "../project/wiring.ts";
import { SKILLS_TOML } from "../project/worker.ts";
import { type Command, usageError } from "./command.ts";
import { findAgent, kindAndName, tomlOf, writeAll } from "./scaffold/project.ts";
import { withSkills } from "./scaffold/skills.ts";
import { type Files, type NewWorker, skillFiles, workerFiles } from "./scaffold/worker-files.ts";

export const command: Command = {
  usage: `flotilla add agent NAME [--for AGENT]... [--uses NAME]...
flotilla add tools NAME [--for AGENT]...
flotilla add skill NAME [--for AGENT]
flotilla add board [--for AGENT]...

Writes the files and a test, and binds the hub to a new agent or tool server.
  --for AGENT  Lets that agent reach the new Worker, or gives it the skill. A board is for all, unless told
  --uses NAME  Lets the new agent reach that agent, tool server or board`,

  async run(args) {
    const list = { type: "string", multiple: true, default: [] as string[] } as const;
    const { values, positionals } = parseArgs({
      args,
      options: { for: list, uses: list },
      allowPositionals: true,
    });
    const [callers = [], uses = []] = [values.for, values.uses].map((names) =>
      names.flatMap((name) => name.split(",")),
    );
    const { kind, name } = kindAndName(positionals);
    if (uses.length > 0 && kind !== "agent") throw usageError("Only an agent takes --uses.");
    if (callers.length > 1 && kind === "skill") throw usageError("A skill is for one agent.");
    const root = findRoot();
    const fleet = readProject(root);
    writeAll(
      kind === "skill"
        ? addSkill(findAgent(fleet, callers[0]), name)
        : addWorker(root, fleet, { kind, name, callers, uses }),
    );
    writeDeclarations(root);
    return 0;
  },
};

export function addWorker(
  root: string,
  fleet: WorkerConfig[],
  { kind, name, callers, uses }: Pick<NewWorker, "kind" | "name"> & { callers: string[]; uses: string[] },
): Map<string, string> {
  const folder = join(root, "workers", name);
  const prefix = prefixOf(fleet);
  const worker = { kind, name, script: `${prefix}-${name}`, queue: pushQueue(fleet) ?? `${prefix}-push` };
  const isTaken = fleet.some(
    (other) =>
      other.name === name || other.config.name === worker.script || (kind === "board" && other.kind === kind),
  );
  if (isTaken || filesUnder(folder).length > 0) throw exists(`A Worker named ${name}`);

  const files = inFolder(folder, workerFiles(worker));
  const bindingTo = (target: Pick<WorkerConfig, "kind" | "name">, service: string) => ({
    binding: siblingBinding(target),
    service,
    entrypoint: "Fleet",
  });
  const path = join(folder, "wrangler.toml");
  for (const used of uses) {
    const target =
      fleet.find((other) => other.name === used && other.kind !== "agent" && other.kind !== "hub") ??
      findAgent(fleet, used);
    files.set(path, addService({ path, text: files.get(path) ?? "" }, bindingTo(target, target.config.name)));
  }
  const always = kind !== "board" ? "hub" : callers.length === 0 ? "agent" : undefined;
  for (const caller of [
    ...fleet.filter((other) => other.kind === always),
    ...callers.map((each) => findAgent(fleet, each)),
  ]) {
    files.set(caller.path, addService(tomlOf(caller), bindingTo(worker, worker.script)));
  }
  return files;
}

function addSkill(agent: WorkerConfig, name: string): Map<string, string> {
  const { main } = agent.config;
  if (existsSync(join(dirname(main), "skills", name))) throw exists(`${agent.name}'s skill ${name}`);
  const files = inFolder(dirname(main), skillFiles(name));
  if (!bundlesSkills(agent)) files.set(agent.path, addTopLevel(tomlOf(agent), SKILLS_TOML));
  const usesSkills = filesUnder(dirname(main)).some(
    (file) => file.endsWith(".ts") && readText(file).includes("defineSkills"),
  );
  const code = usesSkills ? readText(main) : withSkills(readText(main));
  if (code) files.set(main, code);
  else
    console.log(
      `Yours to do: in ${relative(process.cwd(), main)}, pass defineSkills() from "flotilla/skills" to modelLoop as \`skills\`, or list it under \`use\`.`,
    );
  return files;
}

function inFolder(folder: string, files: Files): Map<string, string> {
  return new Map(Object.entries(files).map(([path, text]) => [join(folder, path), text]));
}

function exists(what: string): FlotillaError {
  return new FlotillaError("already_exists", `${what} already exists.`, "Choose another name.");
}
