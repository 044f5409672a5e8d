import { toFailure } from "../core/errors.ts";
import { Content, type Sendable, toParts } from "../protocol/content.ts";
import type { TaskLog } from "../tasks/log.ts";
import { type Ending, failed, replied } from "../tasks/status.ts";
import { taskContext } from "./context.ts";
import { Outputs } from "./outputs.ts";
import { parseInput, parseOutput } from "./schemas.ts";
import type { Host, Scope } from "./scope.ts";
import { failMismatch, Steps } from "./steps.ts";
import { Reply } from "./types.ts";

export interface Run {
  /** Calls `run` from its start. */
  start(): Promise<void>;
  /** Something was added to the log that a step may be waiting for. */
  poke(): void;
  /** Aborts the work in flight. Whatever `run` does from then on is not heard. */
  close(): void;
}

export function createRun(host: Host, log: TaskLog, exits: Pick<Scope, "end" | "park">): Run {
  const { agent } = host;
  let controller: AbortController | undefined;
  const scope = {
    ...host,
    log,
    closed: false,
    get signal() {
      controller ??= new AbortController();
      if (scope.closed) controller.abort();
      return controller.signal;
    },
    end(ending: Ending) {
      if (!scope.closed) exits.end(ending);
    },
    park: exits.park,
  };
  const steps = new Steps(scope);
  const outputs = new Outputs(scope);

  function checkFit(): void {
    const missing = steps.missing();
    if (missing) failMismatch(scope, missing);
  }

  async function start(): Promise<void> {
    try {
      const data =
        agent.input && (await parseInput(agent.input, new Content(log.record.history[0]?.parts ?? [])));
      const returned = await agent.run(taskContext(scope, steps, outputs, data));
      const raw = returned instanceof Reply ? returned.content : returned;
      const answer = (agent.output ? await parseOutput(agent.output, raw) : raw) as
        | Sendable
        | null
        | undefined;
      checkFit();
      if (scope.closed) return;
      if (returned instanceof Reply) return scope.end(replied(log, toParts(answer ?? "")));
      const parts = answer === undefined || answer === null ? [] : toParts(answer);
      if (parts.length > 0) outputs.answer(new Content(parts));
      scope.end({ state: "TASK_STATE_COMPLETED" });
    } catch (error) {
      checkFit();
      scope.end(failed(log, toFailure(error)));
    }
  }

  return {
    start,
    poke: () => steps.check(),
    close() {
      scope.closed = true;
      steps.close();
      controller?.abort();
    },
  };
}
