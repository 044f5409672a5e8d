import { FlotillaError } from "../core/errors.ts";
import { Content } from "../protocol/content.ts";
import type { Message } from "../protocol/types.ts";
import { failed } from "../tasks/status.ts";
import { Ended } from "./control.ts";
import { conversation } from "./conversation.ts";
import { delegation } from "./delegation.ts";
import type { Outputs } from "./outputs.ts";
import { delegateNames, describeDelegates } from "./peers.ts";
import { chosenOption } from "./questions.ts";
import type { Scope } from "./scope.ts";
import type { Steps } from "./steps.ts";
import { Reply, type TaskContext } from "./types.ts";

/** The `task` that `run` is given. */
export function taskContext(scope: Scope, steps: Steps, outputs: Outputs, data: unknown): TaskContext {
  const { log, agent, env } = scope;
  const { created, history } = log.record;
  const message = history[0] as Message;
  const content = new Content(message.parts);
  const textOf = (id?: string | null) => {
    const parts = log.record.artifacts.get(id ?? "")?.parts ?? [];
    return parts.map((part) => part.text ?? "").join("");
  };

  return {
    id: created.id,
    contextId: created.contextId,
    agent: agent.name,
    caller: created.caller,
    chain: created.chain,
    holding: created.holding ?? [],
    env,
    get signal() {
      return scope.signal;
    },
    message,
    content,
    text: content.text,
    get files() {
      return content.files;
    },
    data: agent.input ? data : content.data,
    acceptedOutputModes: created.acceptedOutputModes ?? [],
    extensions: created.extensions ?? [],
    metadata: created.metadata ?? {},

    conversation: ({ last } = {}) => conversation(scope, steps, last),
    references: () =>
      steps.request("references", async ({ context }) => {
        const ids = message.referenceTaskIds ?? [];
        return ids.length > 0 ? scope.readTasks(context.caller, ids) : [];
      }),

    progress: (text) => outputs.progress(text),
    artifact: (sendable, options) => outputs.artifact(sendable, options),
    async stream(chunks, options = {}) {
      const work = () => outputs.stream(chunks, options);
      if (outputs.attempt) return textOf(await work());
      // Half-read chunks cannot be read again, so only a replay, which makes them anew, can retry.
      const settings = { kind: "stream", retries: 0, timeoutMs: options.timeoutMs };
      const { id, text } = await steps.request(
        options.name ?? "stream",
        // An artifact with a chosen id may be replaced later, so its text is recorded.
        async () => work().then((id) => ({ id, text: options.id ? textOf(id) : undefined })),
        settings,
      );
      return text ?? textOf(id);
    },
    reply: (sendable) => new Reply(sendable),
    reject(reason) {
      const failure =
        typeof reason === "string"
          ? { code: "rejected", message: reason, next: "Change the request, or ask another agent." }
          : reason;
      scope.end(failed(log, failure, "TASK_STATE_REJECTED"));
      throw new Ended();
    },

    async ask(text, { timeoutMs, kind = "input", ...rest } = {}) {
      const parts = await steps.request(
        text,
        (step) => step.ask("", { ...rest, kind, text }, timeoutMs)?.content.parts,
        { kind: "ask" },
      );
      if (!parts) throw new FlotillaError("question_expired", `Nobody answered: ${text}`, "Ask again.");
      const option = chosenOption(rest.options, new Content(parts).text);
      return new Content(option === undefined ? parts : [{ text: option }]);
    },
    approve: (text, { action, timeoutMs } = {}) =>
      steps.request(
        text,
        (step) => step.ask("", { kind: "approval", text, action }, timeoutMs)?.approved ?? false,
        {
          kind: "approve",
          input: action,
        },
      ),
    async sleep(durationMs) {
      if (!(durationMs >= 0)) {
        const problem = `sleep needs a number of milliseconds, not ${durationMs}.`;
        throw new FlotillaError("invalid_argument", problem, "Correct run.");
      }
      await steps.request(
        "sleep",
        (step) => {
          const left = step.startedAt + durationMs - Date.now();
          if (left > 0) step.wait(left);
        },
        { kind: "sleep" },
      );
    },
    step: (name, work, options) => steps.request(name, work, options),

    delegates: async () =>
      delegateNames(scope).length === 0
        ? []
        : steps.request("delegates", ({ context }) => describeDelegates(scope, context)),
    ...delegation(scope, steps),
  };
}
