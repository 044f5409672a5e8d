// What a loop gathers before its first turn. The steps that it takes run side by side.
import { boundNames } from "../../base/fleet/bindings.ts";
import { type Content, parts } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { agentTools, taskTools } from "./agent-tools.ts";
import { Delegations } from "./delegations.ts";
import { offerMcpTools } from "./mcp-tools.ts";
import { requestParts, textPart, type UserPart } from "./messages.ts";
import { invalid, type LoopOptions, namedTools } from "./options.ts";
import { paragraphs } from "./prompts.ts";
import { show } from "./results.ts";
import { skillKit } from "./skill-tools.ts";
import type { OfferedTool } from "./tool.ts";
import { Toolbox } from "./toolbox.ts";
import { Transcript } from "./transcript.ts";

export async function setUp<Output>(
  task: TaskContext,
  request: Content,
  options: LoopOptions<Output> & { remember?: boolean },
  localTools: OfferedTool[],
) {
  const toolbox = new Toolbox(task, options);
  const [transcript, asked, own, skills, agents, down] = await Promise.all([
    Transcript.open(task, options.remember ?? false),
    requestParts(task, request),
    typeof options.instructions === "string" ? options.instructions : options.instructions(task),
    options.skills && skillKit(task, options.skills),
    delegatesOf(task, options),
    offerMcpTools(task, options.mcp ?? [], toolbox),
  ]);

  const delegations = new Delegations(task, transcript.children);
  toolbox.offer(localTools);
  toolbox.support(skills?.tools ?? []);
  for (const agent of agents) {
    const tools = agentTools(agent, delegations, request);
    toolbox.checkNames(agent.name, tools);
    if (toolbox.offer(tools)) toolbox.support(taskTools(delegations));
  }

  /** The request after the skills that it triggers. Text past `maxChars` is shown by reference. */
  async function opening(maxChars: number): Promise<UserPart[]> {
    const preloaded = await skills?.triggered(request.text, (id) => transcript.admitSkill(id));
    const fit = async (part: UserPart) =>
      part.type === "text" && toolbox.canRead
        ? textPart((await show(task, parts(part.text), maxChars)).text)
        : part;
    return [...(preloaded ?? []).map(textPart), ...(await Promise.all(asked.map(fit)))];
  }

  return {
    toolbox,
    transcript,
    delegations,
    down,
    opening,
    instructions: paragraphs(own, skills?.instructions),
  };
}

async function delegatesOf<Output>(task: TaskContext, options: LoopOptions<Output>) {
  const { delegates: names, mcp = [] } = options;
  const reachable = names?.length === 0 ? [] : await task.delegates();
  const agents = reachable.filter(({ name }) => names?.includes(name) ?? true);
  const clash = agents.find(({ name }) => mcp.some((server) => server.name === name));
  if (clash) throw invalid(`an agent and an MCP server are both named "${clash.name}".`);
  // An agent that is down just now is left out of `reachable`, and is no misspelling.
  const owners = [...[...mcp, ...reachable].map(({ name }) => name), ...boundNames(task.env, "AGENT")];
  const isStray = (id: string) => ![...owners, ...(names ?? [])].some((owner) => id.startsWith(`${owner}/`));
  const stray = namedTools(options).find((id) => id.includes("/") && isStray(id));
  if (stray) throw invalid(`"${stray}" names no server in \`mcp\` and no agent in \`delegates\`.`);
  return agents;
}
