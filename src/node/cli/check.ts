import { parseArgs } from "node:util";
import { parseKeys } from "../../base/auth/keys.ts";
import type { WorkerConfig } from "../project/config.ts";
import { writeDeclarations } from "../project/declarations.ts";
import { inEnvironment } from "../project/environment.ts";
import { findRoot, readProject } from "../project/project.ts";
import { Secrets } from "../project/secrets.ts";
import { readSettings } from "../project/settings.ts";
import { table } from "./banner.ts";
import { error, printFindings } from "./check/findings.ts";
import { checkFleet, ENV_FLAG, environmentName } from "./check/index.ts";
import type { Descriptions } from "./check/running.ts";
import { missingSecrets } from "./check/settings.ts";
import type { Command } from "./command.ts";

const OPEN_TO = { keys: "key holders", public: "ANYONE", siblings: "siblings only" };

export const command: Command = {
  usage: `flotilla check [--env NAME]

Finds mistakes before a deploy, and shows who can do what and reach what. Needs no account.`,

  async run(args) {
    const { values } = parseArgs({ args, options: ENV_FLAG });
    const root = findRoot();
    const env = environmentName(values.env);
    const fleet = inEnvironment(readProject(root), env);
    writeDeclarations(root);
    const secrets = new Secrets(root, env);
    const { findings, ...descriptions } = await checkFleet(root, fleet, secrets);

    const rows = fleet.map((worker) => describe(worker, fleet, descriptions));
    console.log(`${table([["WORKER", "KIND", "OPEN TO", "CAN DO", "CAN REACH"], ...rows], "")}\n`);
    const failed = printFindings([...findings, ...missingSecrets(fleet, secrets).map(error)]);
    if (failed) return 1;
    const callers = [
      ...callersIn("local", readSettings(root).API_KEYS),
      ...callersIn(env, secrets.values.API_KEYS),
    ];
    if (callers.length > 0) console.log(`${table([["CALLER", "IN", "MAY CALL"], ...callers], "")}\n`);
    console.log("No errors.");
    return 0;
  },
};

function describe(
  worker: WorkerConfig,
  fleet: WorkerConfig[],
  { agents, toolServers }: Descriptions,
): string[] {
  const [agent, server] = [agents.get(worker.name), toolServers.get(worker.name)];
  const { services = [], d1_databases, r2_buckets, kv_namespaces, secrets, ai } = worker.config;
  const bound = services.map(
    ({ service }) => fleet.find(({ config }) => config.name === service)?.name ?? service,
  );
  const reaches = new Set([
    ...bound,
    ...(agent?.delegates ?? []),
    ...d1_databases.map(({ binding, database_name }) => `D1 ${database_name ?? binding}`),
    ...r2_buckets.map(({ binding, bucket_name }) => `R2 ${bucket_name ?? binding}`),
    ...kv_namespaces.map(({ binding }) => `KV ${binding}`),
    ...(secrets?.required ?? []).map((name) => `secret ${name}`),
    ...(ai ? ["Workers AI"] : []),
  ]);
  const access = (agent ?? server)?.access;
  const skills = agent && [...agent.skills, ...agent.extendedSkills].map(({ id }) => id);
  return [
    worker.name,
    worker.kind,
    access ? OPEN_TO[access] : "",
    (skills ?? server?.tools ?? []).join(", "),
    [...reaches].join(", "),
  ];
}

function callersIn(env: string, apiKeys = ""): string[][] {
  return parseKeys(apiKeys).map(({ caller }) => [
    caller.id,
    env,
    caller.allow?.join(", ") ?? "all that is open to key holders",
  ]);
}
