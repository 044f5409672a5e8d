// Uses the feature that its message names.
import { defineAgent, FlotillaError } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import { defineMemory } from "flotilla/memory";

export type Order =
  | { do: "step" | "fail" | "approve" | "talk" }
  | { do: "call"; server: string; tool: string; input: object }
  | { do: "remember"; facts: string[] }
  | { do: "recall"; query: string };

const memory = defineMemory({ maxFacts: 1000 });

export const { worker, Fleet, Tasks } = defineAgent({
  name: "assistant",
  description: "Calls tools, remembers, talks, fails and asks for approval.",
  // The benchmark sends one local shard several times what production could take.
  limits: { requestsPerSecond: 100_000 },
  async run(task) {
    const order = task.data as Order;
    switch (order.do) {
      case "step":
        return task.step("nothing", () => "done");
      case "fail":
        throw new FlotillaError("invalid_params", "There is no such order.", "Check its number.");
      case "approve":
        return String(await task.approve("Refund it?", { by: "approver" }));
      case "talk":
        await task.conversation({ last: 20 });
        return "An answer of a usual length. ".repeat(30);
      case "call":
        return (await mcpServer(order.server).call(task, order.tool, order.input)).text;
      case "remember":
        return task.step("remember", async () => {
          for (const [index, text] of order.facts.entries())
            await memory.remember(task, `fact ${index}`, text);
          return "done";
        });
      case "recall":
        return (await memory.recall(task, order.query)).facts[0]?.text;
    }
  },
});
export default worker;
