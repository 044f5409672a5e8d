// How an outside agent's push notification wakes the parent that waits for it.
import { createHash } from "node:crypto";
import { EncryptJWT, jwtDecrypt } from "jose";
import { type Env, setting } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import type { HubFeature } from "../../base/fleet/hub-feature.ts";
import { checkUrl } from "../../base/net/guard.ts";
import type { Caller } from "../../base/protocol/caller.ts";
import type { ParentRef } from "../../base/protocol/metadata.ts";
import type { TaskPushNotificationConfig } from "../../base/protocol/types.ts";
import { wake } from "../../kernel/push/queue.ts";
import { readJson } from "../../protocols/a2a/index.ts";

const CALLBACK_PATH = "/callbacks/a2a";
const TICKET_LIFETIME = "30 days";
const MAX_READ_BYTES = 64 * 1024;

/** The hub holds no state, so the token says whom to wake. It is encrypted, since it names the caller. */
interface Ticket {
  caller: Caller;
  parent: ParentRef;
}

function keyOf(env: Env): Uint8Array | undefined {
  const secret = setting(env, "CALLBACK_SECRET");
  return secret ? createHash("sha256").update(secret).digest() : undefined;
}

/** The URL must be public even in a local run, since an outside agent calls it. */
function callbackUrl(env: Env): string | undefined {
  const base = setting(env, "PUBLIC_URL")?.replace(/\/+$/, "");
  try {
    return base && checkUrl(base + CALLBACK_PATH, {} as Env).href;
  } catch {
    return undefined;
  }
}

/** A webhook that wakes `parent`, or nothing if the fleet has no public address to give. */
export async function callbackFor(env: Env, ticket: Ticket): Promise<TaskPushNotificationConfig | undefined> {
  const url = callbackUrl(env);
  const key = keyOf(env);
  if (!url || !key) return undefined;
  const token = await new EncryptJWT({ ...ticket })
    .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
    .setExpirationTime(TICKET_LIFETIME)
    .encrypt(key);
  // 1.0 servers send `authentication`, and most 0.3 servers only `token`. A repeat replaces the config.
  return {
    id: digest(JSON.stringify(ticket.parent)),
    url,
    token,
    authentication: { scheme: "Bearer", credentials: token },
  };
}

async function ticketOf({ headers }: Request, env: Env): Promise<Ticket> {
  const token =
    headers.get("x-a2a-notification-token") ?? headers.get("authorization")?.replace(/^bearer +/i, "");
  const key = keyOf(env);
  const opened = token && key && (await jwtDecrypt<Ticket>(token, key).catch(() => undefined));
  if (opened) return opened.payload;
  throw new FlotillaError(
    "unauthenticated",
    "The notification's token is not valid.",
    "Send the push config's token.",
  );
}

interface Notification {
  artifactUpdate?: unknown;
  statusUpdate?: Notification;
  task?: Notification;
  status?: { state?: unknown };
}

/** Whether the notification is mere progress, which wakes no parent. Nothing else reads its body. */
async function isProgress(request: Request): Promise<boolean> {
  const body = (await readJson(request, MAX_READ_BYTES).catch(() => undefined)) as Notification | undefined;
  const state = (body?.statusUpdate ?? body?.task ?? body)?.status?.state;
  return Boolean(body?.artifactUpdate) || (typeof state === "string" && /(working|submitted)$/i.test(state));
}

/** Has the hub take push notifications from outside agents. */
export function remoteCallbacks(): HubFeature {
  return {
    routes(app) {
      app.post(CALLBACK_PATH, async ({ req, env }) => {
        const ticket = await ticketOf(req.raw, env);
        if (!(await isProgress(req.raw))) await wake(ticket, env);
        return new Response(null, { status: 204 });
      });
    },
  };
}
