// Installs each set of peers beside its programs, and again when its list has changed. `setup` is Vitest's global setup.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const NODE = join(import.meta.dirname, "node");
export const PYTHON = join(import.meta.dirname, "python");

export const pythonOf = (version: string) => join(PYTHON, `.venv-${version}/bin/python`);

function install(list: string, folder: string, cwd: string, commands: [string, ...string[]][]): void {
  const installed = join(folder, ".installed");
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(list))) return;
  // All output goes to stderr, since the benchmark's stdout may be JSON.
  for (const [command, ...args] of commands) execFileSync(command, args, { cwd, stdio: ["ignore", 2, 2] });
  copyFileSync(list, installed);
}

/** Installs what the folder's `package.json` lists. */
export function installNodePeers(folder: string): void {
  install(join(folder, "package.json"), join(folder, "node_modules"), folder, [
    ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"],
  ]);
}

export function setup() {
  installNodePeers(NODE);
  // The two versions of the Python SDK cannot share an environment.
  for (const version of ["1.0", "0.3"]) {
    const list = join(PYTHON, `requirements-${version}.txt`);
    install(list, join(PYTHON, `.venv-${version}`), PYTHON, [
      ["python3", "-m", "venv", `.venv-${version}`],
      [pythonOf(version), "-m", "pip", "install", "--quiet", "--requirement", list],
    ]);
  }
}
