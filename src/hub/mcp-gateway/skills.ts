// Skills as prompts, named <agent>.<skill id>.
import type { Prompts } from "../../protocols/mcp/catalog.ts";
import { toolNameOf } from "./agent-tools.ts";
import type { FleetView } from "./fleet.ts";

const schema = { properties: { request: { description: "What you want done." } } };

/** Of every agent, or only of the one that the prompt `name` belongs to. */
export async function skillPrompts(fleet: FleetView, name?: string): Promise<Prompts<undefined>> {
  const agents = await fleet.list(name?.split(".", 1));
  const prompts: Prompts<undefined> = new Map();
  for (const agent of agents) {
    for (const skill of [...agent.skills, ...(fleet.caller.stranger ? [] : agent.extendedSkills)]) {
      const { id, name: title, description, examples = [] } = skill;
      const order = `Call the tool ${toolNameOf(agent.name)} for its skill "${title}": ${description}`;
      prompts.set(`${agent.name}.${id}`, {
        title: `${agent.name}: ${title}`,
        description,
        schema,
        complete: {
          request: (typed) =>
            examples.filter((example) => example.toLowerCase().includes(typed.toLowerCase())),
        },
        get: ({ request }: { request?: string }) => (request ? `${order}\n\nMy request: ${request}` : order),
      });
    }
  }
  return prompts;
}
