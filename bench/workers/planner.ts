import { defineAgent } from "flotilla";
import { runPlan } from "flotilla/orchestration";

const agent = defineAgent({
  name: "planner",
  description:
    "Runs `chain N` and `layers N` as plans of N delegations, and `steps N` as N steps of its own.",
  async run(task) {
    const [shape, count] = task.text.split(" ");
    const ids = Array.from({ length: Number(count) }, (_, index) => `step${index}`);
    if (shape === "steps") {
      for (const id of ids) await task.step(id, () => id);
      return String(ids.length);
    }
    // In layers of ten, each step needs two from the layer before.
    const needs = (index: number) => (shape === "chain" ? [index - 1] : [index - 10, index - 11]);
    const steps = ids.map((id, index) => ({
      id,
      agent: "probe",
      input: () => id,
      needs: needs(index).flatMap((before) => ids[before] ?? []),
    }));
    const { results } = await runPlan(task, steps);
    return String(ids.filter((id) => results[id]?.text === id).length);
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
