import { defineAgent, type TaskContext } from "flotilla";
import { generate, hasModel } from "flotilla/model";
import { defineSkills } from "flotilla/skills";
import { withoutModel } from "../reporter/optional.ts";
import { Case } from "./case.ts";
import type { Draft } from "./skills/reply-style/scripts/draft.ts";

const REWRITES = 2;

const skills = defineSkills({ scripts: (skill, script) => import(`./skills/${skill}/scripts/${script}.ts`) });

const agent = defineAgent({
  name: "reply",
  description: "Writes the answer to a customer from the facts of a case.",
  tags: ["writing"],
  input: Case,
  use: [skills],
  async run(task) {
    const draft = await skills.run<Draft>(task, "reply-style", "draft", task.data);
    const text = hasModel(task.env) ? await rewrite(task, draft) : draft.text;
    return { ...draft, text };
  },
});

/** The draft in the customer's language and tone, or as it is if the model cannot keep to the facts. */
async function rewrite(task: TaskContext<Case>, { text: draft, options }: Draft): Promise<string> {
  const { body: instructions } = await skills.load(task, "reply-style");
  let problems: string[] = [];
  for (let tries = 0; tries < REWRITES; tries++) {
    const prompt = { language: task.data.language, customerWrote: task.data.complaint, draft, problems };
    const reply = await generate(task, { instructions, prompt, retries: 2 }).catch(withoutModel);
    if (!reply) break;
    problems = await skills.run(task, "reply-style", "check", { facts: task.data, draft, options, reply });
    if (problems.length === 0) return reply;
  }
  task.progress(`Sending the draft as it is. ${problems.join(" ")}`);
  return draft;
}

export default agent.worker;
export const { Tasks, Fleet } = agent;
