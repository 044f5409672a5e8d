// Writes the file that gives the names of a project's agents and tool servers their types.
import { dirname, join, relative, sep } from "node:path";
import type { WorkerConfig } from "./config.ts";
import { readText, replaceFile, sourceUnder } from "./files.ts";
import { readProject } from "./project.ts";

/** Under `workers`, which every project's tsconfig.json includes. */
export const DECLARATIONS = join("workers", "flotilla.d.ts");

/** A `run` whose return type is written out, as a method or as an arrow function. */
const ANNOTATED_RUN = /\brun\s*(:\s*(async\s*)?)?\([^()]*\)\s*:/;

/** Says whether the file changed. */
export function writeDeclarations(root: string, fleet = readProject(root)): boolean {
  const path = join(root, DECLARATIONS);
  const text = declarationsOf(fleet, dirname(path));
  if (text === readText(path)) return false;
  replaceFile(path, text);
  return true;
}

function declarationsOf(fleet: WorkerConfig[], folder: string): string {
  const typeOf = ({ config }: WorkerConfig) =>
    `typeof import("./${relative(folder, config.main).replaceAll(sep, "/")}").Fleet`;
  const typeScript = fleet.filter(({ config }) => /\.m?ts$/.test(config.main));
  const agents = fleet.filter(({ kind }) => kind === "agent");
  const circular = inferredFromThemselves(agents);
  const typed = agents.filter((agent) => typeScript.includes(agent) && !circular.includes(agent));
  const untyped = [
    ...agents.map(({ name }) => name),
    ...fleet.flatMap((worker) => boundTo(worker, "AGENT")),
    ...agents.flatMap(outsideAgents),
  ].filter((name) => !typed.some((agent) => agent.name === name));
  // An ordinary Worker may live under workers/ too, so only what is bound as a tool server counts as one.
  const servers = fleet
    .flatMap((worker) => boundTo(worker, "TOOLS"))
    .map((name): Member => {
      const server = typeScript.find((worker) => worker.kind === "tools" && worker.name === name);
      return [name, server ? typeOf(server) : "unknown"];
    });
  const note = (name: string) =>
    circular.some((agent) => agent.name === name)
      ? " // Its bindings lead back to it. To type it, give its `run` a return type."
      : "";
  const blocks = [
    block(
      "Agents",
      typed.map((agent) => [agent.name, typeOf(agent)]),
    ),
    block(
      "UntypedAgents",
      untyped.map((name) => [name, "unknown", note(name)]),
    ),
    block("ToolServers", servers),
  ];
  return `// Written by \`flotilla types\`. Do not edit.\ndeclare namespace Flotilla {\n${blocks.join("")}}\n`;
}

type Member = [name: string, type: string, comment?: string];

/** Laid out as formatters and linters want it: no empty interface, and quotes only where they are needed. */
function block(name: string, members: Member[]): string {
  const quoted = (key: string) => (/^[a-z]\w*$/.test(key) ? key : JSON.stringify(key));
  const lines = members.map(([key, type, comment = ""]) => `    ${quoted(key)}: ${type};${comment}\n`);
  return members.length > 0 ? `  interface ${name} {\n${[...new Set(lines)].sort().join("")}  }\n` : "";
}

function boundTo({ config }: WorkerConfig, kind: "AGENT" | "TOOLS"): string[] {
  return (config.services ?? []).flatMap(({ binding }) =>
    binding.startsWith(`${kind}_`)
      ? binding
          .slice(kind.length + 1)
          .toLowerCase()
          .replaceAll("_", "-")
      : [],
  );
}

/**
 * The keys of `delegates`, read from the code. The compiler cannot be asked: the names that `run` may use
 * would then depend on the type of the definition that holds `run`.
 */
function outsideAgents({ config }: WorkerConfig): string[] {
  const code = sourceUnder(dirname(config.main));
  const made = code.match(/[a-z][a-z0-9-]*(?=["']?\s*[:=]\s*remoteAgent\()/g) ?? [];
  const listed = [...code.matchAll(/\bdelegates:\s*\{([^{}()]*)/g)].flatMap(
    ([, keys = ""]) => keys.match(/(?<=(^|,)\s*["']?)[a-z][a-z0-9-]*(?=["']?\s*(:|,|$))/g) ?? [],
  );
  return [...made, ...listed];
}

/** The compiler cannot infer an answer's type from code that needs that type, as when two agents delegate to each other. */
function inferredFromThemselves(agents: WorkerConfig[]): WorkerConfig[] {
  const inferred = agents.filter(({ config }) => !ANNOTATED_RUN.test(readText(config.main)));
  const callees = (agent: WorkerConfig) =>
    inferred.filter(({ name }) => boundTo(agent, "AGENT").includes(name));
  return inferred.filter((agent) => {
    // A Set's loop also visits what is added on the way.
    const reached = new Set(callees(agent));
    for (const each of reached) for (const next of callees(each)) reached.add(next);
    return reached.has(agent);
  });
}
