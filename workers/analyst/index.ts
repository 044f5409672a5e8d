import { defineAgent, type TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import { defineSkills } from "flotilla/skills";
import { type Source, sourcesIn } from "../collector/sources.ts";
import type { Cleaned } from "./skills/data-clean/scripts/clean.ts";
import type { Summary } from "./skills/statistics/scripts/summarise.ts";

const workspace = mcpServer("workspace");
const skills = defineSkills({ scripts: (skill, script) => import(`./skills/${skill}/scripts/${script}.ts`) });

/** Runs `clean` again with each answer, until it has no question left. */
async function analyse(task: TaskContext, source: Source, index: number): Promise<Source> {
  const { text } = await workspace.call(task, "read_file", { path: source.path });
  // Options that were offered for an earlier file would have to be answered with a code.
  const suffix = index > 0 ? ` for file ${index + 1}` : "";
  const file = { text, format: source.format, answers: [] as string[] };
  let table = await skills.run<Cleaned>(task, "data-clean", "clean", file);
  while ("question" in table) {
    const options = table.options.map((option) => option + suffix);
    const answer = await task.ask(`${source.name}: ${table.question}`, { options });
    file.answers.push(answer.text.replace(suffix, ""));
    table = await skills.run<Cleaned>(task, "data-clean", "clean", file);
  }
  if ("problem" in table) return { ...source, ...table };
  const input = { ...table, question: task.text };
  const { columns, charts } = await skills.run<Summary>(task, "statistics", "summarise", input);
  return { ...source, analysis: { rows: table.rows, columns, notes: table.notes }, charts };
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
    for (const [i, source] of given.entries()) {
      sources.push(source.format && source.format !== "page" ? await analyse(task, source, i) : source);
    }
    return { sources };
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
