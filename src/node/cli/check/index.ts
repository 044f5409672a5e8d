import { NAME } from "../../../base/fleet/bindings.ts";
import type { WorkerConfig } from "../../project/config.ts";
import { PRODUCTION } from "../../project/environment.ts";
import type { Secrets } from "../../project/secrets.ts";
import { usageError } from "../command.ts";
import { checkConfigs } from "./configs.ts";
import { checkRunning, type Descriptions } from "./running.ts";
import { checkSettings } from "./settings.ts";

export const ENV_FLAG = { env: { type: "string", short: "e" } } as const;

export function environmentName(flag: string | undefined): string {
  const name = flag ?? (process.env.CLOUDFLARE_ENV || PRODUCTION);
  if (NAME.test(name)) return name;
  throw usageError(`An environment's name has lowercase letters, digits and hyphens; "${name}" does not.`);
}

/** The Workers' descriptions come with it, unless a mistake kept the fleet from starting. */
export async function checkFleet(root: string, fleet: WorkerConfig[], secrets: Secrets) {
  const descriptions: Descriptions = { agents: new Map(), toolServers: new Map() };
  const inConfigs = [...checkConfigs(fleet)];
  const inCode = inConfigs.some(({ fatal }) => fatal) ? [] : await checkRunning(fleet, descriptions);
  return { findings: [...inConfigs, ...checkSettings(root, fleet, secrets), ...inCode], ...descriptions };
}
