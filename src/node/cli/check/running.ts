// Mistakes that show only when the code runs. The fleet is started on empty storage, cut off from the network.
import { dirname } from "node:path";
import type { Env } from "../../../base/core/env.ts";
import { describeFailure, messageOf, toFailure } from "../../../base/core/errors.ts";
import { requireBinding, sibling } from "../../../base/fleet/bindings.ts";
import type { Access, Caller } from "../../../base/protocol/caller.ts";
import type { AgentDescription } from "../../../base/protocol/operations.ts";
import { listToolServers } from "../../../protocols/mcp/directory.ts";
import { CONTEXT_HEADER, encodeContext, TOOLS_URL } from "../../../protocols/mcp/wire.ts";
import type { WorkerConfig } from "../../project/config.ts";
import { sourceUnder } from "../../project/files.ts";
import { shown, siblingBinding } from "../../project/wiring.ts";
import type { WorkerKind } from "../../project/worker.ts";
import { startFleet, type TestFleet } from "../../testing/fleet.ts";
import { withMcpClient } from "../../testing/mcp.ts";
import { error, type Finding, warning } from "./findings.ts";

const CHECKER = "flotilla-check";

/** What the Workers say of themselves, by name. */
export interface Descriptions {
  agents: Map<string, AgentDescription>;
  toolServers: Map<string, { access: Access; tools: string[] }>;
}

export async function checkRunning(
  fleet: WorkerConfig[],
  { agents, toolServers }: Descriptions,
): Promise<Finding[]> {
  const of = (kind: WorkerKind) => fleet.filter((worker) => worker.kind === kind);
  const names = (workers: WorkerConfig[]) => workers.map(({ name }) => name);
  // An ordinary Worker may live under workers/ too, so only what is bound as a tool server counts as one.
  const bindings = fleet.flatMap(({ config }) => config.services ?? []).map(({ binding }) => binding);
  const tools = names(of("tools").filter((worker) => bindings.includes(siblingBinding(worker))));
  let running: TestFleet;
  try {
    running = await startFleet({
      workers: [
        ...fleet.map(({ path }) => path),
        { name: CHECKER, kind: "tools", source: "export default {};", agents: names(of("agent")), tools },
      ],
      outbound: () => new Response("A check reaches no network.", { status: 503 }),
    });
  } catch (cause) {
    return [
      error(
        messageOf(cause)
          .replace(/^\s+at .*\n?/gm, "")
          .trim(),
      ),
    ];
  }

  const findings: Finding[] = [];
  try {
    const env = await running.env<Env>(CHECKER);
    const caller = { id: CHECKER };
    for (const name of tools) {
      try {
        toolServers.set(name, await describeTools(env, name, caller));
      } catch (cause) {
        findings.push(error(`The tool server ${name} does not list its tools: ${messageOf(cause)}`));
      }
    }
    for (const worker of of("agent")) {
      try {
        const agent = await sibling(env, worker.name, { caller }).call("DescribeAgent", {});
        agents.set(worker.name, agent);
        findings.push(...checkAgent(worker, agent));
      } catch (cause) {
        findings.push(error(`${shown(worker)}: ${describeFailure(toFailure(cause))}`));
      }
    }
    const [hub] = of("hub");
    if (hub && agents.size > 0 && !(await fetch(`${running.urlOf("hub")}/.well-known/agent-card.json`)).ok) {
      findings.push(warning("The hub serves no card at its root. Set its `front` to one of its agents."));
    }
  } finally {
    await running.stop();
  }
  return [...findings, ...overlaps([...agents.values()])];
}

/** A sibling sees every tool, and an outsider only some. */
async function describeTools(env: Env, name: string, caller: Caller) {
  const binding = requireBinding(env, "TOOLS", name);
  const headers = { [CONTEXT_HEADER]: encodeContext({ caller }) };
  const overBinding = async (url: string | URL, init: RequestInit = {}) => {
    const { method, body } = init;
    const answer = await binding.fetch(String(url), {
      method,
      body,
      headers: { ...Object.fromEntries(new Headers(init.headers)), ...headers },
    });
    return new Response((await answer.text()) || null, {
      status: answer.status,
      headers: [...answer.headers],
    });
  };
  const { tools } = await withMcpClient(TOOLS_URL, { fetch: overBinding }, (client) => client.listTools());
  const outside = (await listToolServers(env, caller)).find((server) => server.name === name);
  const isHidden = (tool: string) => outside && !outside.tools.some((each) => each.name === tool);
  return {
    access: outside?.access ?? "siblings",
    tools: tools.map((tool) => (isHidden(tool.name) ? `${tool.name} (siblings only)` : tool.name)),
  };
}

function* checkAgent(worker: WorkerConfig, agent: AgentDescription): Generator<Finding> {
  if (agent.name !== worker.name) {
    yield error(
      `${shown(worker)}: the agent is named "${agent.name}", and its folder and bindings say "${worker.name}".`,
    );
  }
  const triggers = worker.config.triggers.crons ?? [];
  const { crons = [] } = agent;
  for (const cron of crons.filter((cron) =>
    cron === "*" ? triggers.length === 0 : !triggers.includes(cron),
  )) {
    const which = cron === "*" ? "a schedule" : `a schedule for "${cron}"`;
    yield error(
      `${worker.name} has ${which} that never runs. List it under [triggers] crons in ${shown(worker)}.`,
    );
  }
  for (const cron of triggers.filter((cron) => !crons.includes(cron) && !crons.includes("*"))) {
    yield warning(
      `${shown(worker)} has the cron trigger "${cron}", and ${worker.name} has no schedule for it.`,
    );
  }
  const code = sourceUnder(dirname(worker.config.main));
  const called = [...code.matchAll(/\.(?:delegate(?:<[^(]*>)?|children\.start)\(\s*"([a-z0-9-]+)"/g)];
  for (const name of new Set(called.map((match) => match[1] as string))) {
    if (!agent.delegates.includes(name))
      yield warning(`${worker.name} delegates to "${name}", and ${shown(worker)} has no binding to it.`);
  }
}

/** The share of their longer words that two descriptions have in common, from which they count as the same. */
const ALIKE = 0.6;

/** A model or a router that picks an agent by its skills cannot tell two such agents apart. */
function* overlaps(agents: AgentDescription[]): Generator<Finding> {
  const skills = agents.flatMap(({ name, skills }) =>
    skills.map(({ id, description }) => ({
      agent: name,
      id,
      words: new Set(description.toLowerCase().match(/[\p{L}\p{N}]{4,}/gu)),
    })),
  );
  for (const [index, a] of skills.entries()) {
    for (const b of skills.slice(index + 1).filter(({ agent }) => agent !== a.agent)) {
      const alike = a.words.intersection(b.words).size / a.words.union(b.words).size >= ALIKE;
      if (a.id === b.id || alike)
        yield warning(`Skills overlap: "${a.id}" of ${a.agent} and "${b.id}" of ${b.agent}.`);
    }
  }
}
