import type { Env } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { boundNames, findBinding, sibling } from "../../base/fleet/bindings.ts";
import type { EraseMessage } from "../../kernel/push/queue.ts";
import { ANY_AGENT, erasureOf } from "../../kernel/tasks/copies.ts";

/** Erases a conversation at `copy.agent` for `agent`, which is not bound to it and asks until confirmed. */
export async function erase({ agent, caller: id, copy }: EraseMessage, env: Env): Promise<void> {
  const context = { caller: { id } };
  if (findBinding(env, "AGENT", copy.agent)) {
    try {
      if ((await sibling(env, copy.agent, context).call("EraseContexts", erasureOf([copy]))).pending) return;
    } catch (error) {
      // A refusal, as for a task that has not ended, leaves the copy unconfirmed, so it is tried again later.
      if (error instanceof FlotillaError) return;
      throw error;
    }
  }
  const agents = copy.agent === ANY_AGENT ? boundNames(env, "AGENT") : undefined;
  await sibling(env, agent, context).call("ConfirmErasure", { copy, agents });
}
