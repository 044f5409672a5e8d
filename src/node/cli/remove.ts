import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmdirSync, rmSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { parseArgs } from "node:util";
import { FlotillaError } from "../../base/core/errors.ts";
import type { WorkerConfig } from "../project/config.ts";
import { writeDeclarations } from "../project/declarations.ts";
import { readText } from "../project/files.ts";
import { findRoot, readProject } from "../project/project.ts";
import { removeService } from "../project/toml-edit.ts";
import { siblingBinding } from "../project/wiring.ts";
import { SKILLS_TOML } from "../project/worker.ts";
import type { Command } from "./command.ts";
import { findAgent, kindAndName, tomlOf, writeAll } from "./scaffold/project.ts";
import { withoutSkills } from "./scaffold/skills.ts";
import { skillTestPath } from "./scaffold/worker-files.ts";

export const command: Command = {
  usage: `flotilla remove agent|tools NAME [--delete-tasks]
flotilla remove skill NAME [--for AGENT]
flotilla remove board

Removes the bindings to it, and moves its files to .wrangler/removed. Nothing on Cloudflare is touched.
  --delete-tasks  Also deletes what its Durable Objects stored in local runs`,

  async run(args) {
    const options = { for: { type: "string" }, "delete-tasks": { type: "boolean" } } as const;
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    const { kind, name } = kindAndName(positionals);
    const root = findRoot();
    const fleet = readProject(root);
    if (kind === "skill") return removeSkill(root, findAgent(fleet, values.for), name);

    const worker = fleet.find(
      (each) => each.kind === kind && each.name === name && dirname(each.path) !== root,
    );
    if (!worker) throw missing(`There is no workers/${name} of the kind "${kind}".`);
    const script = worker.config.name;
    const others = fleet.filter((other) => other !== worker);
    writeAll(
      new Map(
        others.map((other) => [other.path, removeService(tomlOf(other), script, siblingBinding(worker))]),
      ),
    );
    setAside(root, name, [dirname(worker.path)]);
    writeDeclarations(root);
    for (const { config } of others.filter(({ config }) => readText(config.main).includes(`"${name}"`))) {
      console.log(`Yours to do: ${relative(process.cwd(), config.main)} still mentions "${name}".`);
    }
    const objects = values["delete-tasks"] ? worker.config.durable_objects.bindings : [];
    for (const { class_name } of objects) {
      rmSync(join(root, ".wrangler", "state", "v3", "do", `${script}-${class_name}`), {
        recursive: true,
        force: true,
      });
    }
    console.log(objects.length > 0 ? "Its local tasks are deleted." : "Its stored data is kept.");
    console.log(
      `If it is deployed, deploy the fleet, then delete it and its tasks with: npx wrangler delete ${script}`,
    );
    return 0;
  },
};

function removeSkill(root: string, agent: WorkerConfig, name: string): number {
  const { main } = agent.config;
  const skills = join(dirname(main), "skills");
  if (!existsSync(join(skills, name))) throw missing(`${agent.name} has no skill named ${name}.`);
  setAside(root, name, [join(skills, name), join(dirname(main), skillTestPath(name))]);
  const hasShared = agent.config.r2_buckets.some(({ binding }) => binding === "SKILLS");
  if (readdirSync(skills).length > 0 || hasShared) return 0;
  rmdirSync(skills);
  const code = withoutSkills(readText(main));
  if (!code)
    console.log(`Yours to do: ${relative(process.cwd(), main)} still uses skills, and has none left.`);
  else
    writeAll(
      new Map([
        [main, code],
        [agent.path, readText(agent.path).replace(`${SKILLS_TOML}\n`, "")],
      ]),
    );
  return 0;
}

/** The files may hold work that git has never seen. */
function setAside(root: string, name: string, paths: string[]): void {
  const removed = join(root, ".wrangler", "removed");
  mkdirSync(removed, { recursive: true });
  const folder = mkdtempSync(join(removed, `${name}-`));
  for (const path of paths.filter((each) => existsSync(each))) {
    renameSync(path, join(folder, basename(path)));
    console.log(`Moved   ${relative(process.cwd(), path)} to ${relative(process.cwd(), folder)}`);
  }
}

function missing(problem: string): FlotillaError {
  return new FlotillaError("invalid_project", problem, "`flotilla check` lists what there is.");
}
