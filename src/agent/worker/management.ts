// What A2A has no operation for. Served beside it, on the agent's own host and behind the hub.
import { type Context, Hono } from "hono";
import { admit } from "../../base/auth/index.ts";
import type { Env } from "../../base/core/env.ts";
import { allowBrowsers, httpRefusal, type ServedAgent } from "../../protocols/a2a/index.ts";

export const MANAGEMENT_PATH = /^https?:\/\/[^/]+\/(dead-letters|contexts)\b/;

export function managementApp(agent: ServedAgent): Hono<{ Bindings: Env }> {
  const client = async ({ req, env }: Context<{ Bindings: Env }>) =>
    agent.connect(env, { caller: await admit(req.raw, env, agent) });
  return new Hono<{ Bindings: Env }>()
    .use(allowBrowsers)
    .get("/dead-letters", async (c) => c.json(await (await client(c)).call("ListDeadLetters", {})))
    .post("/dead-letters/:taskId/:id/replay", async (c) =>
      c.json(await (await client(c)).call("ReplayDeadLetter", c.req.param())),
    )
    .delete("/contexts/:contextId", async (c) => {
      const result = await (await client(c)).call("EraseContexts", {
        contextIds: [c.req.param("contextId")],
      });
      return c.json(result, result.pending ? 202 : 200);
    })
    .onError(httpRefusal);
}
