// What A2A has no operation for. Served beside it, on the agent's own host and behind the hub.

import { admit, admitOperator, authenticate } from "../../base/auth/index.ts";
import { type Env, isLocal } from "../../base/core/env.ts";
import { toResponse, type WireAnswer } from "../../base/fleet/wire.ts";
import {
  decoded,
  findRoute,
  type Ids,
  notFound,
  type Routes,
  type ServedAgent,
} from "../../protocols/a2a/index.ts";

export const MANAGEMENT_PATH = /^\/(dead-letters|contexts|logs)\b/;

interface Managed {
  agent: ServedAgent;
  request: Request;
  env: Env;
}

const client = async ({ agent, request, env }: Managed) =>
  agent.connect(env, { caller: await admit(request, env, agent) });
const operator = async ({ agent, request, env }: Managed) =>
  agent.connect(env, { caller: await admitOperator(request, env, agent.name) });
/** A test reads and replays the logs of its own tasks without being given a role. */
const developer = async ({ agent, request, env }: Managed) =>
  isLocal(env)
    ? agent.connect(env, { caller: await authenticate(request, env) })
    : operator({ agent, request, env });

function asJson(answer: WireAnswer): Response {
  return new Response(toResponse(answer).body, {
    headers: { "content-type": "application/json", "cache-control": "no-store" },
  });
}

const ROUTES: Routes<(call: Managed, ids: Ids) => Promise<Response>> = [
  [/^GET \/dead-letters$/, async (call) => asJson(await (await client(call)).answer("ListDeadLetters", {}))],
  [
    /^POST \/dead-letters\/(?<taskId>[^/]+)\/(?<id>[^/]+)\/replay$/,
    async (call, { taskId = "", id = "" }) =>
      asJson(await (await client(call)).answer("ReplayDeadLetter", { taskId, id })),
  ],
  [
    /^DELETE \/contexts\/(?<id>[^/]+)$/,
    async (call, { id = "" }) => {
      const result = await (await client(call)).call("EraseContexts", { contextIds: [id] });
      return Response.json(result, { status: result.pending ? 202 : 200 });
    },
  ],
  [
    /^GET \/logs\/open\/(?<object>[^/]+)$/,
    async (call, { object = "" }) => {
      const after = Number(new URL(call.request.url).searchParams.get("after")) || 0;
      return asJson(await (await operator(call)).answer("ExportOpenTasks", { object, after }));
    },
  ],
  [
    /^GET \/logs\/tasks\/(?<id>[^/]+)$/,
    async (call, { id = "" }) => asJson(await (await developer(call)).answer("ExportTask", { id })),
  ],
  [
    /^POST \/logs\/rehearse$/,
    async (call) => {
      // Its input is not checked, and is only ever what an export gave.
      if (!isLocal(call.env)) throw notFound();
      return asJson(await (await developer(call)).answer("Rehearse", await call.request.json()));
    },
  ],
];

export function serveManagement(
  agent: ServedAgent,
  request: Request,
  env: Env,
  path: string,
): Promise<Response> {
  const [serve, ids] = findRoute(ROUTES, request.method, path);
  return serve({ agent, request, env }, decoded(ids));
}
