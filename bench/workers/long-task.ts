// Takes as many steps as its message says, and then asks again and again. Each answer replays them all.
import { defineAgent } from "flotilla";

const agent = defineAgent({
  name: "long",
  description: "Takes many steps, and then asks.",
  async run(task) {
    let sum = 0;
    for (let item = 0; item < Number(task.text); item++) {
      sum += (await task.step(`item ${item}`, () => ({ item, amount: 1 }))).amount;
    }
    for (let round = 0; ; round++) await task.ask(`Round ${round}, with a sum of ${sum}. Go on?`);
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
