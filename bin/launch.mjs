// Behind the npm scripts of a clone: finds a recent Node, installs what is missing, builds, and runs the CLI.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { ensureNode, stop } from "./node.mjs";

const root = new URL("../", import.meta.url);
const probeFleet = ["probe", "peer", "hub"].map((name) => `test/probe/${name}/wrangler.toml`);

const SCRIPTS = {
  start: ["dev"],
  build: [],
  probe: ["dev", ...probeFleet],
  test: ["test"],
  demo: ["run", "demo/index.ts"],
  bench: ["run", "bench/index.ts"],
  deploy: ["deploy"],
};

function readJson(path) {
  const file = new URL(path, root);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
}

function isInstalled() {
  const { dependencies, devDependencies } = readJson("package.json");
  const locked = readJson("package-lock.json")?.packages ?? {};
  // npm writes this file last, so an interrupted install has none.
  const installed = readJson("node_modules/.package-lock.json")?.packages ?? {};
  return Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const path = `node_modules/${name}`;
    return installed[path] && (!locked[path] || locked[path].version === installed[path].version);
  });
}

function install() {
  console.error("Installing dependencies...");
  // `npm run deploy --dry-run` would make this a dry run too.
  const flags = "--no-save --include=dev --no-dry-run --no-audit --no-fund --loglevel=error";
  const { status } = spawnSync(`npm install ${flags}`, { cwd: root, shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) stop("npm could not install the dependencies; its reason is above.");
}

const [script, ...args] = process.argv.slice(2);
if (!Object.hasOwn(SCRIPTS, script)) stop(`Usage: node bin/launch.mjs ${Object.keys(SCRIPTS).join("|")}`);
await ensureNode();
if (!isInstalled()) install();
process.chdir(fileURLToPath(root));
const { runCli } = await import("./cli.mjs");
if (script !== "build") await runCli([...SCRIPTS[script], ...args]);
