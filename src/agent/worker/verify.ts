// The routes behind `flotilla verify`. An operator's A2A calls to /verify reach the verifier, as its own caller.
import { admitOperator } from "../../base/auth/index.ts";
import { type Env, setting } from "../../base/core/env.ts";
import { messageOf } from "../../base/core/errors.ts";
import { bindingName, boundNames, requireBinding, sibling } from "../../base/fleet/bindings.ts";
import { callObject } from "../../base/fleet/wire.ts";
import { isTerminal } from "../../base/protocol/types.ts";
import { VERIFY_CALLER, type VerifyReport } from "../../base/protocol/verify.ts";
import { decoded, serveA2a } from "../../protocols/a2a/index.ts";
import { CONTEXT_HEADER, DESCRIBE_URL, encodeContext } from "../../protocols/mcp/wire.ts";
import type { Agent } from "./definition.ts";
import { describe } from "./describe.ts";
import { ownClient } from "./dispatch.ts";
import { objectNamed } from "./router.ts";
import { hasKnowledgeCheck, hasModelCheck, verifierOf } from "./verifier.ts";

export const VERIFY_PATH = /^\/verify(?=\/|$)/;

/**
 * For a while after a deploy, a new Worker may reach an object of an earlier release, which would give a check
 * to the user's `run`. Such an object refuses this call.
 */
export const HAS_VERIFIER = "HasVerifier";

const CONTEXT = { caller: { id: VERIFY_CALLER } };

export async function serveVerify(agent: Agent, request: Request, env: Env, path: string): Promise<Response> {
  const verifier = verifierOf(agent);
  const { name, access } = verifier;
  await admitOperator(request, env, name);
  const shard = objectNamed(env, `${VERIFY_CALLER}/0`);
  await callObject(shard, { name: HAS_VERIFIER, params: {}, context: CONTEXT });
  const client = ownClient(verifier, env, CONTEXT);
  const rest = path.replace(VERIFY_PATH, "") || "/";
  if (request.method === "GET" && rest === "/") return Response.json(await report(env));
  const ids = request.method === "DELETE" && /^\/contexts\/(?<contextId>[^/]+)$/.exec(rest)?.groups;
  if (!ids) {
    const served = { name, access, extensions: [], describe: () => describe(verifier, env) };
    return serveA2a({ ...served, connect: () => client }, request, env, rest);
  }
  const { contextId = "" } = decoded(ids);
  const { tasks } = await client.call("ListTasks", { contextId });
  for (const { id, status } of tasks) if (!isTerminal(status.state)) await client.call("CancelTask", { id });
  return Response.json(await client.call("EraseContexts", { contextIds: [contextId] }));
}

async function report(env: Env): Promise<VerifyReport> {
  const probes = (["AGENT", "TOOLS"] as const).flatMap((kind) =>
    boundNames(env, kind).map((name) =>
      (kind === "AGENT" ? probeAgent : probeTools)(env, name).then(
        () => [],
        (error) => [{ binding: bindingName(kind, name), reason: messageOf(error) }],
      ),
    ),
  );
  return {
    bindings: Object.keys(env),
    broken: (await Promise.all(probes)).flat(),
    model: hasModelCheck() ? (setting(env, "MODEL") ? "set" : "unset") : "unused",
    knowledge: hasKnowledgeCheck() || undefined,
  };
}

async function probeAgent(env: Env, name: string): Promise<void> {
  const found = await sibling(env, name, CONTEXT).call("DescribeAgent", {});
  if (found.name !== name) throw new Error(`It leads to the agent "${found.name}".`);
}

async function probeTools(env: Env, name: string): Promise<void> {
  const headers = { [CONTEXT_HEADER]: encodeContext(CONTEXT) };
  const { status, body } = await requireBinding(env, "TOOLS", name).fetch(DESCRIBE_URL, { headers });
  await body?.cancel();
  // A server for siblings only does not describe itself.
  if (status !== 200 && status !== 403) throw new Error(`It answers ${status}.`);
}
