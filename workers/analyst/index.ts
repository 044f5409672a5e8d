import { defineAgent, FlotillaError, type TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import { defineSkills } from "flotilla/skills";
import { type Source, sourcesIn } from "../collector/sources.ts";
import type { Cleaned } from "./skills/data-clean/scripts/clean.ts";
import type { Summary } from "./skills/statistics/scripts/summarise.ts";

const workspace = mcpServer("workspace");
const skills = defineSkills({ scripts: (skill, script) => import(`./skills/${skill}/scripts/${script}.ts`) });

/** Runs the script again with each answer, until it has no question left. */
async function clean(task: TaskContext, { path, name, format }: Source) {
  const { text } = await workspace.call(task, "read_file", { path });
  for (const answers: string[] = []; ; ) {
    const result = await skills.run<Cleaned>(task, "data-clean", "clean", { text, format, answers });
    if (!("question" in result)) return result;
    answers.push((await task.ask(`${name}: ${result.question}`, { options: result.options })).text);
  }
}

async function analyse(task: TaskContext, source: Source): Promise<Source> {
  try {
    const { rows, notes, numeric, text } = await clean(task, source);
    const input = { numeric, text, question: task.text };
    const { columns, charts } = await skills.run<Summary>(task, "statistics", "summarise", input);
    return { ...source, analysis: { rows, columns, notes }, charts };
  } catch (error) {
    if (!(error instanceof FlotillaError && error.code === "unreadable_table")) throw error;
    return { ...source, problem: `${error.message} ${error.next}` };
  }
}

const agent = defineAgent({
  name: "analyst",
  description:
    "Cleans CSV and JSON tables, gives count, mean, median, range and total for each numeric column, and " +
    'compares groups. Ask in the columns\' names, as in "total revenue by region".',
  tags: ["research", "analysis"],
  use: [skills],
  async run(task) {
    let given = sourcesIn(task.content);
    if (given.length === 0) given = sourcesIn(await task.delegate("collector", task.content));
    // In turn, so that the person gets one question at a time.
    const sources: Source[] = [];
    for (const source of given) {
      sources.push(source.format && source.format !== "page" ? await analyse(task, source) : source);
    }
    return { sources };
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
