import { keyHolder, keyHolderNames } from "../../base/auth/index.ts";
import { invalidDefinition } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import { logEvent } from "../../base/core/log.ts";
import { type Sendable, toParts } from "../../base/protocol/content.ts";
import type { AgentFeature } from "../worker/feature.ts";

export interface Schedule {
  /** One of the `crons` in the agent's wrangler.toml, spelled the same. Absent means every one. */
  cron?: string;
  /** The name of the key whose holder owns the tasks, and so can read them and answer their questions. */
  caller: string;
  message: Sendable;
}

/** Starts a task on a cron trigger. A trigger that fires twice for one time starts one task. */
export function schedule({ cron, caller, message }: Schedule): AgentFeature {
  if (!caller) throw invalidDefinition("schedule", "caller must name the key that owns the tasks.");
  if (message === undefined) throw invalidDefinition("schedule", "message must say what the task is to do.");
  const parts = toParts(message);
  return {
    cron,
    async onSchedule(event, self, env) {
      if (cron !== undefined && cron !== event.cron) return;
      const trigger = { cron: event.cron, scheduledTime: event.scheduledTime };
      const messageId = `cron-${digest(JSON.stringify([trigger, parts]))}`;
      await self({ caller: keyHolder(env, caller) }).call("SendMessage", {
        message: { messageId, role: "ROLE_USER", parts },
        metadata: { schedule: trigger },
        configuration: { returnImmediately: true },
      });
      // Last, so that no mistake in API_KEYS costs the task. Its holder finds it once the key is there.
      if (!keyHolderNames(env).includes(caller)) {
        const problem = "No key in API_KEYS has this name, so only operators can find the schedule's tasks.";
        logEvent("warn", "schedule_caller_unknown", { caller, cron: event.cron, problem });
      }
    },
  };
}
