import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PACKAGE_ROOT } from "../project/files.ts";
import { type Command, runNode, usageError } from "./command.ts";

export const command: Command = {
  usage: `flotilla run <file> [arguments]

Runs a TypeScript file with Node. Unlike plain \`node\`, it lets the file import an installed Flotilla.`,

  async run(args) {
    if (args.length === 0) throw usageError("Name the file to run.");
    const hooks = pathToFileURL(join(PACKAGE_ROOT, "bin", "strip-types.mjs")).href;
    return runNode(["--import", hooks, ...args], process.cwd());
  },
};
