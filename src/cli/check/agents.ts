// Mistakes that show only when the code runs. The fleet is started on empty storage, cut off from the network.
import { dirname } from "node:path";
import type { Env } from "../../core/env.ts";
import { describeFailure, messageOf, toFailure } from "../../core/errors.ts";
import { sibling } from "../../fleet/bindings.ts";
import type { WorkerConfig } from "../../project/config.ts";
import { filesUnder, readText } from "../../project/files.ts";
import { shown } from "../../project/wiring.ts";
import type { AgentDescription } from "../../protocol/operations.ts";
import { startFleet } from "../../testing/fleet.ts";
import { error, type Finding, warning } from "./findings.ts";

const CHECKER = "flotilla-check";

export async function checkAgents(fleet: WorkerConfig[]) {
  const findings: Finding[] = [];
  const agents = new Map<string, AgentDescription>();
  const workers = fleet.filter(({ kind }) => kind === "agent");
  const checker = {
    name: CHECKER,
    kind: "tools" as const,
    source: "export default {};",
    agents: workers.map(({ name }) => name),
  };
  const running = await startFleet({
    workers: [...fleet.map(({ path }) => path), checker],
    outbound: () => new Response("A check reaches no network.", { status: 503 }),
  }).catch((cause) => void findings.push(error(messageOf(cause).trim())));
  if (!running) return { findings, agents };
  try {
    const env = await running.env<Env>(CHECKER);
    for (const worker of workers) {
      try {
        const agent = await sibling(env, worker.name, { caller: { id: CHECKER } }).call("DescribeAgent", {});
        agents.set(worker.name, agent);
        findings.push(...checkDefinition(worker, agent));
      } catch (cause) {
        findings.push(error(`${shown(worker)}: ${describeFailure(toFailure(cause))}`));
      }
    }
    if (fleet[0]?.kind === "hub" && workers.length > 0) {
      const card = await running.fetch("/.well-known/agent-card.json");
      if (!card.ok)
        findings.push(
          warning(
            `The hub serves no card at its root. Set \`front\` in ${fleet[0].config.main} to one of its agents.`,
          ),
        );
    }
  } finally {
    await running.stop();
  }
  return { findings: [...findings, ...overlaps([...agents.values()])], agents };
}

function* checkDefinition(worker: WorkerConfig, agent: AgentDescription): Generator<Finding> {
  if (agent.name !== worker.name) {
    yield error(
      `${shown(worker)}: the agent is named "${agent.name}", and its folder and bindings say "${worker.name}".`,
    );
  }
  const code = filesUnder(dirname(worker.config.main)).filter((file) => /(?<!\.test)\.ts$/.test(file));
  const called = code.flatMap((file) => [
    ...readText(file).matchAll(/\.delegate(?:<[^(]*>)?\(\s*"([a-z0-9-]+)"/g),
  ]);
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
