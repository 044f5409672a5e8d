import { defineAgent } from "flotilla";
import { modelLoop, tool } from "flotilla/model";
import * as z from "zod";

const agent = defineAgent({
  name: "thinker",
  description: "A model loop with one tool.",
  run: modelLoop({
    instructions: "Answer briefly.",
    maxTurns: 250,
    tools: {
      double: tool({ description: "Doubles.", input: z.object({ n: z.number() }), run: ({ n }) => n * 2 }),
    },
  }),
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
