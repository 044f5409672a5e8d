import { Content, type Part, parts, type TaskContext } from "flotilla";
import { draftPlan, findAgents, modelDecider, type PlanStep, runPlan } from "flotilla/orchestration";
import { mentionedIn } from "../collector/mentions.ts";
import { sourcesIn } from "../collector/sources.ts";
import { withoutModel } from "../reporter/optional.ts";

const INSTRUCTIONS =
  "Plan the analysis only. Every step is given the sources, and a report is written afterwards.";

/** A model, having seen how each source begins, chooses what to ask. Without one, the analyst is asked once. */
async function planAnalysis(task: TaskContext, collected: Content): Promise<PlanStep[]> {
  const agents = (await findAgents(task, { tag: "analysis" })).map(({ name }) => name);
  const sources = sourcesIn(collected).map(({ name, excerpt }) => ({ name, excerpt }));
  const goal = JSON.stringify({ request: task.text, sources });
  const options = { decider: modelDecider(), agents, instructions: INSTRUCTIONS };
  const draft = await draftPlan(task, goal, options).catch(withoutModel);
  const steps = draft ?? [{ id: "analyse", agent: "analyst", input: task.text }];
  return steps.map((step) => ({ ...step, input: parts(step.input ?? "", collected) }));
}

/** A message with no sources of its own is about the conversation's last, which are still in the workspace. */
async function collect(task: TaskContext): Promise<Content> {
  const earlier = await task.step("recall sources", ({ memory }) => memory.get<Part[]>("sources"));
  if (earlier && mentionedIn(task.content).length === 0) return new Content(earlier);
  task.progress("Asking collector for the sources");
  const collected = await task.delegate("collector", task.content);
  await task.step("remember sources", ({ memory }) => memory.set("sources", collected.parts));
  return collected;
}

export async function writeBrief(task: TaskContext): Promise<Content | undefined> {
  const collected = await collect(task);
  const analysis = await planAnalysis(task, collected);
  task.progress(`Plan: ${analysis.map(({ agent }) => agent).join(", ")}, then reporter`);
  const { results } = await runPlan(task, [
    ...analysis,
    {
      id: "the report",
      agent: "reporter",
      input: parts(task.text, collected),
      needs: analysis.map(({ id }) => id),
    },
  ]);
  return results["the report"];
}
