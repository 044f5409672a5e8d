// Reports progress as often as its message says, once in each step.
import { defineAgent } from "flotilla";
import { countingReads } from "../../test/lab/reads.ts";

const agent = countingReads(
  defineAgent({
    name: "reporter",
    description: "Reports much progress.",
    async run(task) {
      for (let item = 0; item < Number(task.text); item++) {
        await task.step(`item ${item}`, () => task.progress(`Item ${item}`));
      }
      return "done";
    },
  }),
);

export default agent.worker;
export const { Tasks, Fleet } = agent;
