import { type Command, runNode, usageError } from "./command.ts";

export const command: Command = {
  usage: `flotilla run <file> [arguments]

Runs a TypeScript file with Node. On a Node that is too old, it finds a newer one.`,

  async run(args) {
    if (args.length === 0) throw usageError("Name the file to run.");
    return runNode(args, process.cwd());
  },
};
