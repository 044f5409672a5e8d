// Checked by `tsc` against the example fleet, and never run. A line that stops being an error fails the check.
import type { TaskContext } from "flotilla";
import { debate, handoff, judge, pipeline, review, route, runPlan, vote } from "flotilla/orchestration";

export async function names(task: TaskContext, chosen: string[]) {
  await pipeline(task, "x", ["orders", (content) => content.text, "reply"]);
  await pipeline(task, "x", [(content) => content.text]);
  await pipeline(task, "x", [...chosen, "orders"]);
  await review(task, "x", { author: "reply", validator: "orders" });
  await pipeline(task, "x", ["orders", (content) => content.text, chosen.join()]);
  await review(task, "x", { author: "reply", checks: [(draft) => draft.text], validator: chosen.join() });
  await runPlan(task, [
    { id: "a", agent: "orders", input: (results) => results.a?.text ?? "" },
    { id: "b", agent: chosen.join() },
  ]);
  await route(task, "x", { rules: [{ when: /x/, to: "orders" }], to: { skill: "any" } });
  await handoff(task, "x", { start: "orders", table: { orders: ["reply"] } });

  // @ts-expect-error: there is no such agent.
  await pipeline(task, "x", ["orders", "repyl"]);
  // @ts-expect-error: there is no such agent.
  await review(task, "x", { author: "reply", validator: "ordres" });
  // @ts-expect-error: there is no such agent.
  await debate(task, "x", { debaters: ["reply", "ordres"] });
  // @ts-expect-error: there is no such agent.
  await vote(task, "x", { voters: ["ordres"], options: ["a", "b"] });
  // @ts-expect-error: there is no such agent.
  await judge(task, "ordres", "x", ["a"]);
  // @ts-expect-error: there is no such agent.
  await route(task, "x", { rules: [{ when: /x/, to: "ordres" }] });
  // @ts-expect-error: there is no such agent.
  await runPlan(task, [{ id: "a", agent: "ordres" }]);
  // @ts-expect-error: there is no such agent.
  await handoff(task, "x", { start: "orders", table: { orders: ["repyl"] } });
}
