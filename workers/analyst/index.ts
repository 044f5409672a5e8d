import { defineAgent, FlotillaError, type TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import { defineSkills } from "flotilla/skills";
import { type Source, sourcesIn } from "../collector/sources.ts";
import type { Table } from "./skills/data-clean/lib/columns.ts";
import type { Summary } from "./skills/statistics/scripts/summarise.ts";

const workspace = mcpServer("workspace");
const skills = defineSkills({ scripts: (skill, script) => import(`./skills/${skill}/scripts/${script}.ts`) });

async function clean(task: TaskContext, { path, name, format }: Source): Promise<Table> {
  const { text } = await workspace.call(task, "read_file", { path });
  const table = await skills.run<Table>(task, "data-clean", "clean", { text, format });
  if (!table.ambiguous) return table;
  const question = `In ${name}, ${table.ambiguous} can be read in two ways. Is the file's decimal mark a point or a comma?`;
  const answer = await task.ask(question, { options: ["point", "comma"] });
  const decimal = answer.text === "comma" ? "," : ".";
  return skills.run<Table>(task, "data-clean", "clean", { text, format, decimal });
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
    "Cleans CSV and JSON tables, gives count, mean, median and range for each numeric column, and " +
    "compares the mean of one column across the values of another. Name the two to choose them.",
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
