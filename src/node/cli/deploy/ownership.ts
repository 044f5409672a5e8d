// A name says little about whose a Worker is: every clone of a template starts with the same names. So each
// Worker carries a secret whose name holds the project's id. Unlike a tag, it arrives in the same request
// as the code; unlike a variable, it survives a plain `wrangler deploy`.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { FlotillaError } from "../../../base/core/errors.ts";
import { readText, writeText } from "../../project/files.ts";
import type { RemoteBinding } from "./account.ts";

const FILE = ".fleet-id";

/** The name of the secret that marks this project's Workers in `env`. The first call makes up the id. */
export function ownerMark(root: string, env: string): string {
  const path = join(root, FILE);
  if (!readText(path).trim()) writeText(path, `${randomBytes(8).toString("hex")}\n`);
  return `FLEET_${readText(path).trim()}_${env}`.toUpperCase().replace(/\W/g, "_");
}

export function refuseForeign(deployed: Map<string, RemoteBinding[]>, mark: string): void {
  const foreign = [...deployed].filter(([, bindings]) => !bindings.some(({ name }) => name === mark));
  if (foreign.length === 0) return;
  throw new FlotillaError(
    "not_ours",
    `The account already has ${foreign.map(([script]) => script).join(", ")}, which this project did not deploy. Nothing was changed.`,
    `Use other names, or --env NAME. If they are yours, restore ${FILE} or pass --adopt to replace them.`,
  );
}
