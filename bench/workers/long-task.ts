// Tasks with long logs. `wake N` takes N steps, and then asks until it is told to stop. `report N` reports progress N times.
import { defineAgent } from "flotilla";
import { metered, withMeter } from "./metered/meter.ts";

const agent = defineAgent({
  name: "long",
  description: "Takes many steps, or reports much progress.",
  async run(task) {
    const [command, count] = task.text.split(" ");
    let sum = 0;
    for (let index = 0; index < Number(count); index++) {
      if (command === "report") await task.step(`report ${index}`, () => task.progress(`Report ${index}`));
      else sum += (await task.step(`item ${index}`, () => ({ item: index, amount: 1 }))).amount;
    }
    for (let round = 0; command === "wake"; round++) {
      if ((await task.ask(`Round ${round}, with a sum of ${sum}. Go on?`)).text === "stop") break;
    }
    return "done";
  },
});

export default withMeter(agent.worker);
export const { Fleet } = agent;
export const Tasks = metered(agent.Tasks);
