import { client, PLANNER, startProbe } from "../fleets.ts";
import { latencies } from "../measure.ts";
import { type Group, goals } from "../results.ts";

export const plans: Group = async function* ({ size }) {
  await using fleet = await startProbe([PLANNER]);
  const planner = client(fleet, "planner");
  const shapes = { chain: "one after another", layers: "in layers of ten" };
  for (const [shape, label] of Object.entries(shapes)) {
    const plan = (steps: number) => () => planner.send(`${shape} ${steps}`, String(steps));
    const ms = await latencies(size(7, 1), { large: plan(200), small: plan(20) });
    const name = `Plan of 200 delegations, ${label}`;
    yield { name, value: ms.large, unit: "ms", beside: ["20 steps", ms.small], goal: goals.ratioAtMost(12) };
  }
};
