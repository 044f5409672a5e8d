import { defineAgent } from "flotilla";
import { modelLoop, tool } from "flotilla/model";
import * as z from "zod";
import { INSTRUCTIONS, lookUp, TOOL } from "../model/script.ts";

const agent = defineAgent({
  name: "clerk",
  description: "Looks orders up, and answers.",
  // A local shard takes several times what one in production may.
  limits: { requestsPerSecond: 100_000 },
  dailyBudget: { tokens: 1e10 },
  run: modelLoop({
    instructions: INSTRUCTIONS,
    tools: {
      [TOOL.name]: tool({
        description: TOOL.description,
        input: z.object({ order: z.string() }),
        run: lookUp,
      }),
    },
  }),
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
