import { stackOf } from "../../base/core/disclosure.ts";
import { toFailure } from "../../base/core/errors.ts";
import { isWorking } from "../../base/protocol/adk-parts.ts";
import { Content, type Sendable, toParts } from "../../base/protocol/content.ts";
import type { Mismatch } from "../../base/protocol/operations.ts";
import { Outputs } from "../replay/outputs.ts";
import type { StepRequest } from "../replay/replay-order.ts";
import { Steps } from "../replay/steps.ts";
import { currentBranch } from "../run/branch.ts";
import { parseInput, parseOutput } from "../run/schemas.ts";
import type { Host, Scope } from "../run/scope.ts";
import { Reply, type TaskContext } from "../run/types.ts";
import type { TaskLog } from "../tasks/log.ts";
import { type Ending, failed, replied, withdraw } from "../tasks/status.ts";
import { RunContext } from "./context.ts";

/** Whoever has started a run: the scheduler, or a rehearsal. Each of the first three closes it. */
export interface RunOwner extends Pick<Scope, "earlierTasks" | "hasRoom" | "isAlone" | "ticks"> {
  finish(ending: Ending): void;
  park(until: number): void;
  hold(held: Mismatch): void;
  /** The log fits as far as it can be replayed, and from here on the run has effects. */
  onCaughtUp(): void;
  /** `run` has returned or thrown, and the task is about to end. */
  beforeEnd?(): Promise<void>;
  replaceApproval(logged: string, request: StepRequest): void;
}

/** One call of an agent's `run`, from its start until the task ends, parks or is held. */
export class Run implements Scope {
  readonly agent;
  readonly env;
  readonly shard;
  readonly logs;
  readonly dailyFor;
  readonly approvals;
  readonly revision;
  readonly readTasks;
  readonly nextBatch;
  readonly log;
  readonly earlierTasks;
  readonly hasRoom;
  readonly isAlone;
  readonly park;
  readonly ticks;
  readonly inFlight = new Set<{ abort(reason: unknown): void }>();
  closed = false;
  reservedTokens = 0;
  readonly #owner: RunOwner;
  readonly #steps: Steps;
  readonly #outputs: Outputs;
  #controller?: AbortController;

  constructor(host: Host, log: TaskLog, owner: RunOwner) {
    ({
      agent: this.agent,
      env: this.env,
      shard: this.shard,
      logs: this.logs,
      approvals: this.approvals,
      dailyFor: this.dailyFor,
    } = host);
    ({ revision: this.revision, readTasks: this.readTasks, nextBatch: this.nextBatch } = host);
    ({ earlierTasks: this.earlierTasks, hasRoom: this.hasRoom, park: this.park } = owner);
    ({ isAlone: this.isAlone, ticks: this.ticks } = owner);
    this.log = log;
    this.#owner = owner;
    this.#steps = new Steps(this, {
      onMismatch: owner.hold,
      onReplace: owner.replaceApproval,
      onPause: owner.onCaughtUp,
      onCaughtUp() {
        owner.onCaughtUp();
        // The code that the last result sets going runs first, and may send more of what the log has.
        if (log.record.journal.script.length > 0) void owner.ticks.next().then(() => outputs.flush());
      },
    });
    const outputs = new Outputs(this, this.#steps);
    this.#outputs = outputs;
  }

  get daily() {
    return this.dailyFor(this.log.record.created.caller);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.closed) this.#controller.abort();
    return this.#controller.signal;
  }

  /** Something was added to the log that a step may be waiting for. */
  poke(): void {
    this.#steps.check();
  }

  /** Code that ends the task before it has come to the end of the log is not the code that wrote the log. */
  end(ending: Ending): void {
    if (this.#mayEnd()) this.#owner.finish(ending);
  }

  /** Aborts the work in flight. Whatever `run` does from then on is not heard. */
  close(): void {
    this.closed = true;
    this.#steps.close();
    this.#controller?.abort();
    for (const attempt of this.inFlight) attempt.abort(new DOMException("The task has ended.", "AbortError"));
  }

  async start(): Promise<void> {
    const { agent, log } = this;
    try {
      const input =
        agent.input && (await parseInput(agent.input, new Content(log.record.history[0]?.parts ?? [])));
      const task = new RunContext(this, this.#steps, this.#outputs, input);
      const branch = { scope: this, decide: task.decide.bind(task) };
      const running = currentBranch.run(branch, () => agent.run(task as unknown as TaskContext));
      this.#steps.begin();
      const returned = await running;
      const raw = returned instanceof Reply ? returned.content : returned;
      const answer = agent.output ? await parseOutput(agent.output, raw) : raw;
      const given = answer === undefined || answer === null ? [] : toParts(answer as Sendable, "The answer");
      // An outside agent's answer may be returned as it came, and its thoughts would read as this agent's words.
      const parts = given.filter((part) => !isWorking(part));
      if (!this.#mayEnd()) return;
      if (this.#owner.beforeEnd) await this.#beforeEnd();
      if (this.closed) return;
      // Steps that are still running are about to be aborted, and what they have sent is unfinished.
      withdraw(log, log.record.draftsOf());
      if (returned instanceof Reply) return this.end(replied(log, parts.length > 0 ? parts : [{ text: "" }]));
      if (parts.length > 0) this.#outputs.answer(parts);
      this.end({ state: "TASK_STATE_COMPLETED" });
    } catch (error) {
      if (this.#owner.beforeEnd && this.#mayEnd()) await this.#beforeEnd();
      this.end({ ...failed(toFailure(error)), stack: stackOf(error, this.env) });
    }
  }

  async #beforeEnd(): Promise<void> {
    this.#steps.close();
    await this.#owner.beforeEnd?.();
  }

  #mayEnd(): boolean {
    if (this.closed) return false;
    const held = this.#steps.mismatch();
    if (held) this.#owner.hold(held);
    else this.#owner.onCaughtUp();
    this.#outputs.flush();
    return !this.closed;
  }
}
