// Runs the built command line. In a clone it builds first, and during `dev` again after each change to `src`.
import { globSync, watch } from "node:fs";
import { join } from "node:path";
import { build, isClone, root } from "./build.mjs";

let building = Promise.resolve();

/** One watcher for each folder: on Linux, a recursive one loses a file that an editor has replaced. */
function buildOnChange() {
  const watchers = globSync("src/**/", { cwd: root }).map((folder) =>
    watch(join(root, folder), { persistent: false }, () => {
      for (const watcher of watchers) watcher.close();
      setTimeout(buildOnChange, 100);
    }),
  );
  building = building.then(build);
}

export async function runCli(args) {
  if (isClone && args[0] === "dev") buildOnChange();
  const { main } = await import("#cli");
  process.exitCode = await main(args);
}
