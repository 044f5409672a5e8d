import { parseArgs } from "node:util";
import { DECLARATIONS, writeDeclarations } from "../project/declarations.ts";
import { findRoot } from "../project/project.ts";
import type { Command } from "./command.ts";

export const command: Command = {
  usage: `flotilla types

Writes ${DECLARATIONS}, which gives the names of agents and tools their types.
init, add, remove, dev, check and test do so too.`,

  async run(args) {
    parseArgs({ args });
    console.log(writeDeclarations(findRoot()) ? `Wrote ${DECLARATIONS}` : `${DECLARATIONS} is up to date.`);
    return 0;
  },
};
