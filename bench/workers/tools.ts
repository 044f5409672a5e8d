import { defineToolServer, tool } from "flotilla/tools";
import * as z from "zod";

declare const TOOL_COUNT: number;

const add = () =>
  tool({
    description: "Adds two numbers.",
    input: z.object({ a: z.number(), b: z.number() }),
    run: ({ a, b }) => String(a + b),
  });

const server = defineToolServer({
  name: `tools${TOOL_COUNT}`,
  description: "The same tool under many names.",
  tools: Object.fromEntries(Array.from({ length: TOOL_COUNT }, (_, index) => [`add${index}`, add()])),
});

export default server.worker;
export const { Fleet } = server;
