import { defineToolServer, tool } from "flotilla/tools";
import * as z from "zod";

export const { worker, Fleet } = defineToolServer({
  name: "slow",
  description: "A tool that waits, as one that calls an API does.",
  tools: {
    wait: tool({
      description: "Waits.",
      input: z.object({ ms: z.number() }),
      run: ({ ms }) => scheduler.wait(ms).then(() => "done"),
    }),
  },
});
export default worker;
