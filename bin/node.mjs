// Plain JavaScript that runs on Node 20, because its job is to find a newer one.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";

function isRecent(version) {
  const [major, minor] = version.split(".").map(Number);
  return major >= 24 || (major === 22 && minor >= 19);
}

export function stop(line) {
  console.error(line);
  process.exit(1);
}

function works(node) {
  const { status, stdout } = spawnSync(node, ["--print", "process.versions.node"], { encoding: "utf8" });
  return status === 0 && isRecent(stdout);
}

function recentNode() {
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "flotilla", "node24");
  const node = process.platform === "win32" ? join(prefix, "node.exe") : join(prefix, "bin", "node");
  if (works(node)) return node;
  const needed = `Flotilla needs Node 22.19+ or 24+, and this is ${process.versions.node}`;
  if (spawnSync("micromamba", ["--version"]).status !== 0)
    stop(`${needed}: install Node 24 from https://nodejs.org.`);
  console.error(`${needed}. Taking Node 24 from conda-forge, once, into ${prefix}`);
  const create = ["create", "--yes", "--quiet", "--prefix", prefix];
  const channel = ["--override-channels", "--channel", "conda-forge"];
  spawnSync("micromamba", [...create, ...channel, "nodejs=24"], { stdio: ["ignore", 2, 2] });
  return works(node)
    ? node
    : stop("micromamba could not install Node 24: install it from https://nodejs.org.");
}

/** Returns if this Node will do. Otherwise runs the same command on one that will, and exits as that does. */
export async function ensureNode() {
  const node = isRecent(process.versions.node) ? process.execPath : recentNode();
  // Tools that start with `#!/usr/bin/env node` must find the same one.
  process.env.PATH = `${dirname(node)}${delimiter}${process.env.PATH}`;
  if (node !== process.execPath) {
    const child = spawn(node, process.argv.slice(1), { stdio: "inherit" });
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
    followNpm();
    const [code] = await once(child, "exit");
    process.exit(code ?? 1);
  }
  followNpm();
}

/** The shell between npm and this process does not always pass on the signal that ended it. */
function followNpm() {
  if (!process.env.npm_lifecycle_event) return;
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || process.kill(process.pid, "SIGTERM"), 250).unref();
}
