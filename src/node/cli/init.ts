import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { parseArgs } from "node:util";
import { FlotillaError } from "../../base/core/errors.ts";
import { writeDeclarations } from "../project/declarations.ts";
import { filesUnder, PACKAGE_ROOT, readText, writeText } from "../project/files.ts";
import { configPaths, readProject } from "../project/project.ts";
import { removeService } from "../project/toml-edit.ts";
import { addWorker } from "./add.ts";
import { type Command, usageError } from "./command.ts";
import { checkedName, slug } from "./scaffold/project.ts";
import { projectFiles } from "./scaffold/project-files.ts";
import { packageSource } from "./scaffold/source.ts";

const FIRST_AGENT = "hello";

export const command: Command = {
  usage: `flotilla init DIR [--minimal] [--name NAME] [--no-install]

Makes a project with the example fleet in an empty or new folder, and installs its dependencies.
  --minimal     The hub and one agent, in place of the examples
  --name NAME   What the names of its Workers and resources start with (the folder's name)
  --no-install  Leaves \`npm install\` to you`,

  async run(args) {
    const { values, positionals } = parseArgs({
      args,
      options: {
        minimal: { type: "boolean" },
        name: { type: "string" },
        install: { type: "boolean", default: true },
      },
      allowPositionals: true,
      allowNegative: true,
    });
    const [folder] = positionals;
    if (!folder || positionals.length > 1) throw usageError("Name one folder.");
    const root = resolve(folder);
    const name = checkedName(values.name ?? (slug(basename(root)) || "fleet"));
    if (existsSync(root) && readdirSync(root).some((entry) => entry !== ".git" && entry !== ".DS_Store")) {
      throw new FlotillaError("already_exists", `${root} is not empty.`, "Name a new or an empty folder.");
    }

    const source = packageSource(root);
    copyFromPackage(root, values.minimal ? ["workers/hub"] : ["workers", "demo"]);
    cpSync(join(PACKAGE_ROOT, "template", "project"), root, { recursive: true });
    writeText(join(root, "wrangler.toml"), readText(join(PACKAGE_ROOT, "wrangler.toml")));
    for (const path of configPaths(root))
      writeText(path, readText(path).replace(/"flotilla(?=["-])/g, `"${name}`));
    if (values.minimal) replaceExamples(root);
    const code = filesUnder(root)
      .filter((file) => file.endsWith(".ts"))
      .map(readText);
    for (const [path, text] of Object.entries(projectFiles(name, source, code)))
      writeText(join(root, path), text);
    writeDeclarations(root);
    console.log(`Made ${name} in ${root}`);

    if (values.install) install(root);
    const steps = [`cd ${folder}`, ...(values.install ? [] : ["npm install"]), "npm start"];
    console.log(`\nNext:\n${steps.map((step) => `  ${step}`).join("\n")}`);
    return 0;
  },
};

function copyFromPackage(root: string, folders: string[]): void {
  for (const file of folders.flatMap((folder) => filesUnder(join(PACKAGE_ROOT, folder)))) {
    // A clone may hold secrets of its own.
    if (!/^\.(dev\.vars|env)/.test(basename(file))) cpSync(file, join(root, relative(PACKAGE_ROOT, file)));
  }
}

function replaceExamples(root: string): void {
  for (const { path, config } of readProject(root)) {
    for (const { service, binding } of config.services ?? []) {
      writeText(path, removeService({ path, text: readText(path) }, service, binding));
    }
    writeText(config.main, readText(config.main).replace(/front: "[^"]+"/, `front: "${FIRST_AGENT}"`));
  }
  const agent = { kind: "agent" as const, name: FIRST_AGENT, callers: [], uses: [] };
  for (const [path, text] of addWorker(root, readProject(root), agent)) writeText(path, text);
  cpSync(join(PACKAGE_ROOT, "template", "minimal"), root, { recursive: true });
}

function install(root: string): void {
  console.log("Installing dependencies...");
  const { status } = spawnSync("npm install --no-audit --no-fund --loglevel=error", {
    cwd: root,
    shell: true,
    stdio: "inherit",
  });
  if (status !== 0)
    throw new FlotillaError(
      "install_failed",
      "npm install failed.",
      `The project is complete: run it again in ${root}.`,
    );
}
