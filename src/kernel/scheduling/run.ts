import { toFailure } from "../../base/core/errors.ts";
import { Content, type Sendable, toParts } from "../../base/protocol/content.ts";
import { Outputs } from "../replay/outputs.ts";
import { Steps } from "../replay/steps.ts";
import { parseInput, parseOutput } from "../run/schemas.ts";
import type { Host, Scope } from "../run/scope.ts";
import { Reply, type TaskContext } from "../run/types.ts";
import type { TaskLog } from "../tasks/log.ts";
import { type Ending, failed, replied, withdraw } from "../tasks/status.ts";
import { RunContext } from "./context.ts";
import type { RunLease } from "./run-lease.ts";

/** The two ways out of memory. */
export interface Exits {
  finish(log: TaskLog, ending: Ending): void;
  park(log: TaskLog, until: number): void;
}

/** One call of an agent's `run`, from its start until the task ends or parks. */
export class Run implements Scope {
  readonly agent;
  readonly env;
  readonly logs;
  readonly daily;
  readonly revision;
  readonly readTasks;
  readonly nextBatch;
  readonly log;
  readonly inFlight = new Set<(reason: unknown) => void>();
  closed = false;
  reservedTokens = 0;
  readonly #lease: RunLease;
  readonly #exits: Exits;
  readonly #steps: Steps;
  #controller?: AbortController;

  constructor(host: Host, log: TaskLog, exits: Exits, lease: RunLease) {
    this.agent = host.agent;
    this.env = host.env;
    this.logs = host.logs;
    this.daily = host.daily;
    this.revision = host.revision;
    this.#lease = lease;
    this.readTasks = host.readTasks;
    this.nextBatch = host.nextBatch;
    this.log = log;
    this.#exits = exits;
    this.#steps = new Steps(this);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.closed) this.#controller.abort();
    return this.#controller.signal;
  }

  start(): void {
    void this.#call();
  }

  /** Something was added to the log that a step may be waiting for. */
  poke(): void {
    this.#steps.check();
  }

  hasRoom(): boolean {
    return this.#lease.tryGrow(this.log);
  }

  end(ending: Ending): void {
    if (!this.closed) this.#exits.finish(this.log, ending);
  }

  park(until: number): void {
    this.#exits.park(this.log, until);
  }

  /** Aborts the work in flight. Whatever `run` does from then on is not heard. */
  close(): void {
    this.closed = true;
    this.#steps.close();
    this.#lease.release();
    this.#controller?.abort();
    for (const cutOff of this.inFlight) cutOff(new DOMException("The task has ended.", "AbortError"));
  }

  async #call(): Promise<void> {
    const { agent, log } = this;
    const outputs = new Outputs(this);
    try {
      const input =
        agent.input && (await parseInput(agent.input, new Content(log.record.history[0]?.parts ?? [])));
      const returned = await agent.run(new RunContext(this, this.#steps, outputs, input) as TaskContext);
      const raw = returned instanceof Reply ? returned.content : returned;
      const answer = agent.output ? await parseOutput(agent.output, raw) : raw;
      const parts = answer === undefined || answer === null ? [] : toParts(answer as Sendable, "The answer");
      this.#steps.checkFit();
      if (this.closed) return;
      // Steps that are still running are about to be aborted, and what they have sent is unfinished.
      withdraw(log, log.record.draftsOf());
      if (returned instanceof Reply) return this.end(replied(log, parts.length > 0 ? parts : [{ text: "" }]));
      if (parts.length > 0) outputs.answer(new Content(parts));
      this.end({ state: "TASK_STATE_COMPLETED" });
    } catch (error) {
      this.#steps.checkFit();
      this.end(failed(toFailure(error)));
    }
  }
}
