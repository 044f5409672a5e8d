import { Response } from "miniflare";
import { messageOf } from "../../base/core/errors.ts";
import { Content, type Sendable, toParts } from "../../base/protocol/content.ts";
import type { Part } from "../../base/protocol/types.ts";
import type { WorkerDescription } from "./workers.ts";

/** Is given what the agent was sent. What it returns is the answer, and a throw fails the task. */
export type StandIn = (content: Content) => Sendable | Promise<Sendable>;

/** A real agent, whose one step asks the test what to answer. */
export function standIn(name: string, answer: StandIn): WorkerDescription {
  const source = `
    import { Content, defineAgent } from "flotilla";
    const agent = defineAgent({
      name: ${JSON.stringify(name)},
      description: ${JSON.stringify(`Stands in for ${name}.`)},
      async run(task) {
        const body = JSON.stringify(task.content.parts);
        const { parts, error } = await task.step("answer", async () =>
          (await task.env.TEST.fetch("http://test/", { method: "POST", body })).json());
        if (!parts) throw new Error(error);
        return new Content(parts);
      },
    });
    export default agent.worker;
    export const { Tasks, Fleet } = agent;`;
  const TEST = async (request: { json(): Promise<unknown> }) => {
    try {
      return Response.json({ parts: toParts(await answer(new Content((await request.json()) as Part[]))) });
    } catch (error) {
      return Response.json({ error: messageOf(error) });
    }
  };
  return { name, source, bindings: { serviceBindings: { TEST } } };
}
