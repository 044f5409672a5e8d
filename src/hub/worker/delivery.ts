// The hub's side of push: it claims events from an agent's outbox, delivers them and reports back.
import { createHmac } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { type Env, setting } from "../../base/core/env.ts";
import { FlotillaError, toFailure } from "../../base/core/errors.ts";
import { SECOND } from "../../base/core/time.ts";
import { sibling } from "../../base/fleet/bindings.ts";
import { withResult } from "../../base/fleet/wire.ts";
import { guardedFetch } from "../../base/net/guard.ts";
import { parseRetryAfter } from "../../base/net/retry-after.ts";
import type { Claim, DeliveryReport, Result } from "../../base/protocol/operations.ts";
import { type PushMessage, wake } from "../../kernel/push/queue.ts";
import { legacyEvent } from "../../protocols/a2a/index.ts";

const TIMEOUT_MS = 10 * SECOND;
/** A delivery starts no event after this long, so it ends within its lease, and soon if its config goes. */
const WINDOW_MS = SECOND;

/** Each caller has a secret of their own, so that none can sign for another's webhook. */
export function webhookSecret(env: Env, caller: string): string | undefined {
  const secret = setting(env, "WEBHOOK_SECRET");
  return secret && `whsec_${createHmac("sha256", secret).update(caller).digest("base64")}`;
}

export async function deliver({ agent, caller, taskId, id }: PushMessage, env: Env): Promise<void> {
  const client = sibling(env, agent, { caller: { id: caller } });
  const report = await withResult(
    await client.answer("ClaimNotifications", { taskId, id }),
    ({ claim }: Result<"ClaimNotifications">) => claim && deliverClaim(env, caller, claim),
  );
  if (report) await client.call("ConfirmNotifications", { taskId, id, ...report });
}

async function deliverClaim(env: Env, caller: string, claim: Claim): Promise<DeliveryReport> {
  const { receiver, task } = claim;
  const report: DeliveryReport = { lease: claim.lease };
  const end = Date.now() + WINDOW_MS;
  try {
    for (const event of claim.events) {
      if ("parent" in receiver) await wake({ caller: { id: caller }, parent: receiver.parent }, env);
      else await post(env, caller, receiver, event, task);
      report.cursor = event.cursor;
      if (Date.now() > end) break;
    }
  } catch (error) {
    const { message, retryAfterMs } = toFailure(error);
    report.failure = { message, retryAfterMs };
  }
  return report;
}

async function post(
  env: Env,
  caller: string,
  { webhook }: Extract<Claim["receiver"], { webhook: unknown }>,
  { id, event }: Claim["events"][number],
  legacyTask: Claim["task"],
): Promise<void> {
  // A 0.3 webhook is sent the whole task, whatever the event.
  const body = JSON.stringify(legacyTask ? legacyEvent({ task: legacyTask }, "json") : event);
  const now = new Date();
  const headers = new Headers({
    "content-type": legacyTask ? "application/json" : "application/a2a+json",
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
  });
  const secret = webhookSecret(env, caller);
  if (secret) headers.set("webhook-signature", new Webhook(secret).sign(id, now, body));
  if (webhook.token) headers.set("x-a2a-notification-token", webhook.token);
  const { scheme, credentials } = webhook.authentication ?? {};
  if (scheme && credentials) headers.set("authorization", `${scheme} ${credentials}`);

  const init = { method: "POST", headers, body };
  const response = await guardedFetch(env, webhook.url, init, { timeoutMs: TIMEOUT_MS });
  await response.body?.cancel();
  if (response.ok) return;
  throw new FlotillaError(
    "webhook_failed",
    `The webhook answered ${response.status}.`,
    "Have it answer 2xx.",
    {
      retryAfterMs: parseRetryAfter(response.headers.get("retry-after")),
    },
  );
}
