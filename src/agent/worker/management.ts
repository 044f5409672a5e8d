// What A2A has no operation for. Served beside it, on the agent's own host and behind the hub.

import { type Context, Hono } from "hono";
import { admit, admitOperator, authenticate } from "../../base/auth/index.ts";
import { type Env, isLocal } from "../../base/core/env.ts";
import { toResponse, type WireAnswer } from "../../base/fleet/wire.ts";
import { allowBrowsers, httpRefusal, notFound, type ServedAgent } from "../../protocols/a2a/index.ts";

export const MANAGEMENT_PATH = /^https?:\/\/[^/]+\/(dead-letters|contexts|logs)\b/;

export function managementApp(agent: ServedAgent): Hono<{ Bindings: Env }> {
  const client = async ({ req, env }: Context<{ Bindings: Env }>) =>
    agent.connect(env, { caller: await admit(req.raw, env, agent) });
  const operator = async ({ req, env }: Context<{ Bindings: Env }>) =>
    agent.connect(env, { caller: await admitOperator(req.raw, env, agent.name) });
  // A test reads and replays the logs of its own tasks without being given a role.
  const developer = async (c: Context<{ Bindings: Env }>) =>
    isLocal(c.env) ? agent.connect(c.env, { caller: await authenticate(c.req.raw, c.env) }) : operator(c);
  const asJson = (answer: WireAnswer) =>
    new Response(toResponse(answer).body, {
      headers: { "content-type": "application/json", "cache-control": "no-store" },
    });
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
    .get("/logs/open/:object", async (c) => {
      const params = { object: c.req.param("object"), after: Number(c.req.query("after")) || 0 };
      return asJson(await (await operator(c)).answer("ExportOpenTasks", params));
    })
    .get("/logs/tasks/:id", async (c) =>
      asJson(await (await developer(c)).answer("ExportTask", c.req.param())),
    )
    .post("/logs/rehearse", async (c) => {
      // Its input is not checked, and is only ever what an export gave.
      if (!isLocal(c.env)) throw notFound();
      return c.json(await (await developer(c)).call("Rehearse", await c.req.json()));
    })
    .onError(httpRefusal);
}
