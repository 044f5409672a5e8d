// The name `flotilla` on npm belongs to somebody else, so a project never depends on it by name or version.
import { execSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { PACKAGE_ROOT, readText } from "../../project/files.ts";

/** A git URL in any of npm's spellings, or the URL of a tarball. */
const REMOTE = /^(git\+\w+:|git:|git@|github:|gitlab:|bitbucket:|https?:|\w[\w.-]*\/[\w.-]+(#|$))/;

/** What the new project's package.json says for `flotilla`. A tarball is put in its `vendor` folder. */
export function packageSource(project: string): string {
  const modules = dirname(PACKAGE_ROOT);
  if (basename(modules) === "node_modules") {
    const read = (path: string) => JSON.parse(readText(join(modules, path)) || "{}");
    const { dependencies, devDependencies } = read("../package.json");
    const spec: string = { ...devDependencies, ...dependencies }.flotilla ?? "";
    // The examples are copied from this very commit, so the project gets it too.
    const commit = /#[0-9a-f]{40}$/.exec(
      read(".package-lock.json").packages?.["node_modules/flotilla"]?.resolved,
    )?.[0];
    if (REMOTE.test(spec)) return commit ? spec.replace(/(#.*)?$/, commit) : spec;
  }
  // A path to the original file would work on this machine only.
  const vendor = join(project, "vendor");
  mkdirSync(vendor, { recursive: true });
  const env = { ...process.env, npm_config_pack_destination: vendor, npm_config_dry_run: "false" };
  const packed = execSync("npm pack --ignore-scripts --loglevel=error", {
    cwd: PACKAGE_ROOT,
    env,
    encoding: "utf8",
  });
  return `file:vendor/${packed.trim().split("\n").at(-1)}`;
}
