// Finds misspelt names in `notTools` and `notAgents`. Nothing has such a name, so the expectation could never fail.
import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { FlotillaError } from "../../base/core/errors.ts";
import { readWorkerConfig, type WorkerConfig } from "../project/config.ts";
import { readText } from "../project/files.ts";
import { configPaths } from "../project/project.ts";
import { isNamed } from "./score.ts";
import { type LoadedCase, listOf } from "./suite.ts";

const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*["'](\.\.?\/[^"']+)["']/g;
/** The keys of such an object name tools or outside agents. `operations` is what `flotilla openapi` writes. */
const NAMING_OBJECT = /(?:\b(?:\w*[tT]ools|delegates|operations)\s*[:=]|Tools\(\s*\w+,)\s*\{/g;
/** A key in any other object does if its value is made on the spot. */
const MADE_IN_PLACE = /([\w.-]+)["']?\s*:\s*(?:\w*[tT]ool|remoteAgent)\(/g;
/** A comment, a string, a word or any other character. */
const TOKEN = /\/\/.*|\/\*[\s\S]*?\*\/|(["'])(?:\\.|(?!\1).)*\1|`(?:\\.|[^`])*`|\w+|\S/g;
const CALLED_TOOL = /\.call\(\s*\w+,\s*["']([^"']+)["']/g;
const OUTSIDE_SERVER = /\bname:\s*["']([a-z0-9-]+)["']/g;

const MEMORY_TOOLS = ["fact", "tenant_fact"].flatMap((noun) => [
  `recall_${noun}s`,
  `remember_${noun}`,
  `forget_${noun}`,
]);

/** The entry file and all that it imports by a relative path, which leaves out tests and cases. */
function sourceOf({ config }: WorkerConfig): string {
  const files = new Set([config.main]);
  let source = "";
  for (const file of files) {
    const text = readText(file);
    source += `${text}\n`;
    for (const [, path = ""] of text.matchAll(RELATIVE_IMPORT)) {
      const named = resolve(dirname(file), path);
      const spellings = [named, named.replace(/\.js$/, ".ts"), `${named}.ts`, `${named}/index.ts`];
      const found = spellings.find((each) => existsSync(each) && statSync(each).isFile());
      if (found) files.add(found);
    }
  }
  return source;
}

const matches = (source: string, pattern: RegExp) =>
  [...source.matchAll(pattern)].map(([, name = ""]) => name);

/** The keys of the object literal whose opening brace is just before `code`. */
function keysOf(code: string): string[] {
  const keys: string[] = [];
  let [depth, previous] = [0, ","];
  for (const [token] of code.matchAll(TOKEN)) {
    if (/^\/[/*]/.test(token)) continue;
    if (depth === 0 && previous === "," && /\w/.test(token)) keys.push(token.replace(/["']/g, ""));
    if (/^[{([]$/.test(token)) depth++;
    if (/^[})\]]$/.test(token) && --depth < 0) break;
    previous = token;
  }
  return keys;
}

function definedIn(source: string): string[] {
  const objects = [...source.matchAll(NAMING_OBJECT)];
  return [
    ...objects.flatMap(({ 0: opening, index }) => keysOf(source.slice(index + opening.length))),
    ...matches(source, MADE_IN_PLACE),
  ];
}

/** What a trace could show. It is read from the code, since a loop's tools exist only while it runs. */
function namesIn(project: WorkerConfig[], cases: LoadedCase[]) {
  const expectations = cases.flatMap(({ turns }) => turns.flatMap(({ expect }) => expect ?? []));
  // A case fails where one of these is misspelt.
  const tools = expectations
    .flatMap((expect) => listOf(expect.tools))
    .map((tool) => (typeof tool === "string" ? tool : tool.name));
  const agents = [...cases.map(({ agent }) => agent), ...expectations.flatMap((each) => listOf(each.agents))];
  const outsideServers: string[] = [];
  for (const worker of project) {
    const source = sourceOf(worker);
    const keys = definedIn(source);
    if (worker.kind === "tools") for (const key of keys) tools.push(`${worker.name}/${key}`);
    if (worker.kind !== "agent") continue;
    agents.push(worker.name, ...(source.includes("remoteAgent") ? keys : []));
    tools.push("read_result", ...keys, ...matches(source, CALLED_TOOL));
    if (source.includes("defineMemory")) tools.push(...MEMORY_TOOLS);
    if (/\bmcpServer\((?!\s*["'])/.test(source)) outsideServers.push(...matches(source, OUTSIDE_SERVER));
  }
  const isOutside = (name: string) => !project.some((worker) => worker.name === name);
  return { tools, agents, outsideServers: outsideServers.filter(isOutside) };
}

const REMEDY =
  "Correct the name. Write an outside server's tool as server/tool. A name that is not in the project's code " +
  "counts once some case expects it under `tools` or `agents`.";

/**
 * Throws for a name in the `chosen` cases that nothing in the project has. Gives those that it cannot check: the tools
 * of outside servers and, where the cases have no project beside them, all.
 */
export function checkUnwanted(root: string, all: LoadedCase[], chosen: LoadedCase[]): string[] {
  const unwanted = chosen.flatMap((each) =>
    each.turns.flatMap(({ expect }) =>
      (["notTools", "notAgents"] as const).flatMap((field) =>
        listOf(expect?.[field]).flatMap((name) => (name === "*" ? [] : { each, field, name })),
      ),
    ),
  );
  if (unwanted.length === 0) return [];
  const project = configPaths(root).map((path) => readWorkerConfig(path));
  const { tools, agents, outsideServers } = namesIn(project, all);
  const unchecked = new Set<string>();
  const problems = new Set<string>();
  for (const { each, field, name } of unwanted) {
    const [kind, known, servers] =
      field === "notTools" ? ["tool", tools, outsideServers] : ["agent", agents, []];
    if (known.some((actual) => isNamed(actual, name)) || servers.some((server) => name === `${server}/*`))
      continue;
    if (project.length === 0 || servers.some((server) => name.startsWith(`${server}/`))) unchecked.add(name);
    else
      problems.add(
        `${each.file}, case "${each.name}": ${field} has "${name}", and there is no such ${kind}.`,
      );
  }
  if (problems.size > 0) throw new FlotillaError("invalid_definition", [...problems].join("\n"), REMEDY);
  return [...unchecked];
}
