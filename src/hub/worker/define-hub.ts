import { Hono } from "hono";
import { authenticate } from "../../base/auth/index.ts";
import type { Env } from "../../base/core/env.ts";
import { invalidDefinition, messageOf } from "../../base/core/errors.ts";
import { logEvent } from "../../base/core/log.ts";
import { boundNames, findBinding, type Kind, NAME } from "../../base/fleet/bindings.ts";
import { forward } from "../../base/fleet/forward.ts";
import type { HubApp, HubFeature } from "../../base/fleet/hub-feature.ts";
import { searchAgents } from "../../base/protocol/search.ts";
import { wake } from "../../kernel/push/queue.ts";
import {
  allowBrowsers,
  buildCard,
  httpRefusal,
  notFound,
  requestedVersion,
  splitUrl,
} from "../../protocols/a2a/index.ts";
import { recordFromQueue } from "../index/audit.ts";
import { ingest } from "../index/ingest.ts";
import { operatorApp } from "../operator/routes.ts";
import { deliver, secretResponse } from "../push/delivery.ts";
import { openMailboxes, receiveMail } from "../push/mailboxes.ts";
import { listAgents } from "./directory.ts";
import { erase } from "./erasure.ts";

export interface HubDefinition {
  /** The agent that answers at the hub's own address. A fleet of one agent needs none. */
  front?: string;
  use?: HubFeature[];
}

/** The fleet's one address, and the consumer of its Queue. It holds no state but the operators' index. */
export function defineHub({ front, use = [] }: HubDefinition = {}): ExportedHandler<Env, { type: string }> {
  if (front !== undefined && !NAME.test(front)) {
    throw invalidDefinition("defineHub", 'front must be an agent\'s name, such as "support".');
  }
  const app: HubApp = new Hono();
  for (const feature of use) feature.routes?.(app);
  app.use("/agents", allowBrowsers);
  app.get("/agents", async ({ req, env, json }) => {
    const agents = await listAgents(env, await authenticate(req.raw, env));
    const found = searchAgents(agents, { text: req.query("q") || undefined, tag: req.query("tag") });
    // This is Flotilla's own list, so a missing version does not mean 0.3 here.
    const version = req.header("a2a-version") ? (requestedVersion(req.raw) ?? "1.0") : "1.0";
    const { origin } = new URL(req.url);
    const cards = found.map((agent) => buildCard(agent, `${origin}/agents/${agent.name}`, env, version));
    return json({ agents: await Promise.all(cards) });
  });
  app.get("/webhook-secret", async ({ req, env }) =>
    secretResponse(env, (await authenticate(req.raw, env)).id),
  );
  app.route("/operator", operatorApp());
  app.all("*", ({ req, env }) => route(req.raw, env, front));
  app.onError(httpRefusal);

  const handlers: NonNullable<HubFeature["queue"]> = Object.assign(
    { wake, erase, audit: recordFromQueue },
    ...use.map((feature) => feature.queue),
  );
  const mailboxes = use.flatMap((feature) => feature.mailbox ?? []);
  openMailboxes(mailboxes);
  return {
    fetch: app.fetch,
    ...(mailboxes.length > 0 && { email: receiveMail }),
    async queue({ messages }, env, ctx) {
      await Promise.all(
        messages.map(async (message) => {
          const { type } = message.body;
          const onError = (error: unknown) =>
            logEvent("warn", "queue_failed", { type, error: messageOf(error) });
          // A shard sends these again until they are confirmed, so the batch need not wait, and a slow webhook holds up no other.
          if (type === "push") return ctx.waitUntil(deliver(message.body as never, env).catch(onError));
          if (type === "index") return ctx.waitUntil(ingest(message.body as never, env).catch(onError));
          try {
            if (!handlers[type]) throw new Error("No feature of the hub handles this type of message.");
            await handlers[type](message.body as never, env);
          } catch (error) {
            onError(error);
            message.retry({ delaySeconds: message.attempts });
          }
        }),
      );
    },
  };
}

const KINDS: Record<string, Kind> = { agents: "AGENT", tools: "TOOLS" };

function route(request: Request, env: Env, front: string | undefined): Promise<Response> {
  const { origin, path, search } = splitUrl(request);
  const [prefix = "", folder = "", named] = /^\/(agents|tools)\/([^/]+)/.exec(path) ?? [];
  const target = findBinding(env, KINDS[folder] ?? "AGENT", named ?? front ?? onlyAgent(env));
  if (!target) throw notFound();
  return forward(target, request, origin + prefix, path.slice(prefix.length) + search);
}

function onlyAgent(env: Env): string {
  const [only = "", ...others] = boundNames(env, "AGENT");
  return others.length === 0 ? only : "";
}
