import { NAME } from "../../fleet/bindings.ts";
import type { WorkerConfig } from "../../project/config.ts";
import { PRODUCTION } from "../../project/environment.ts";
import type { Secrets } from "../../project/secrets.ts";
import type { AgentDescription } from "../../protocol/operations.ts";
import { usageError } from "../command.ts";
import { checkAgents } from "./agents.ts";
import { checkConfigs } from "./configs.ts";
import type { Finding } from "./findings.ts";
import { checkSettings } from "./settings.ts";

export const ENV_FLAG = { env: { type: "string", short: "e" } } as const;

export function environmentName(flag: string | undefined): string {
  const name = flag ?? (process.env.CLOUDFLARE_ENV || PRODUCTION);
  if (NAME.test(name)) return name;
  throw usageError(`An environment's name has lowercase letters, digits and hyphens; "${name}" does not.`);
}

/** The agents' descriptions come with it, unless a mistake kept the fleet from starting. */
export async function checkFleet(root: string, fleet: WorkerConfig[], secrets: Secrets) {
  const inConfigs = [...checkConfigs(fleet)];
  const { findings, agents } = inConfigs.some(({ fatal }) => fatal)
    ? { findings: [] as Finding[], agents: new Map<string, AgentDescription>() }
    : await checkAgents(fleet);
  return { findings: [...inConfigs, ...checkSettings(root, fleet, secrets), ...findings], agents };
}
