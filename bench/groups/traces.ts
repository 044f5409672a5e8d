import assert from "node:assert/strict";
import type { Task } from "flotilla";
import { client, PLANNER, startProbe } from "../fleets.ts";
import { http } from "../http.ts";
import { alternate } from "../measure.ts";
import type { Group } from "../results.ts";

export const traces: Group = async function* ({ size }) {
  await using fleet = await startProbe([PLANNER]);
  const [probe, planner] = [client(fleet, "probe"), client(fleet, "planner")];
  const reading = (agent: string, task: Task, spans: number) => async () => {
    const reply = await http(`${fleet.urlOf("hub")}/traces/${agent}/${task.id}`, probe.headers);
    assert.equal(JSON.parse(reply.text).totals.spans, spans);
    return reply.tookMs;
  };
  // A task is one span, and so is each of its steps. A plan also lists its delegates, which is a step.
  const ms = await alternate(size(15, 1), {
    relay: reading("probe", await probe.send("relay hello", "hello"), 3),
    hundred: reading("planner", await planner.send("steps 99", "99"), 100),
    thousand: reading("planner", await planner.send("steps 999", "999"), 1000),
    plan: reading("planner", await planner.send("layers 20", "20"), 42),
  });
  yield { name: "Trace of one delegation", value: ms.relay, unit: "ms" };
  yield { name: "Trace of a plan of 20 delegations", value: ms.plan, unit: "ms" };
  yield { name: "Trace of 1000 spans", value: ms.thousand, unit: "ms", beside: ["100 spans", ms.hundred] };
};
