import { describeFailure, FlotillaError } from "../../base/core/errors.ts";
import { parseIfJson } from "../../base/core/exact-numbers.ts";
import { type Content, parts, type Sendable } from "../../base/protocol/content.ts";
import { isActive, isTerminal, stateLabel, type TaskState } from "../../base/protocol/types.ts";
import { kernelOf } from "../../kernel/run/internal.ts";
import type { Child, ChildStatus, DelegateOptions, TaskContext } from "../../kernel/run/types.ts";
import type { ToolCall, ToolResult } from "./policy.ts";
import { paragraphs } from "./prompts.ts";
import { invalidArguments, resultOf } from "./tool.ts";

interface Job {
  child: Child;
  /** As last seen. Absent for a task from an earlier task of the conversation, which ended with it. */
  state?: TaskState;
  status?: ChildStatus;
  /** The call that started it, if that was in the background. */
  background?: ToolCall;
}

export interface Update {
  call: ToolCall;
  child: Child;
  outcome: ToolResult;
}

/** The agents that answer the user in the model's place, and whether they do so as they write. */
interface Handoffs {
  handoffs?: string[];
  stream?: boolean;
}

const newSendCount = () => ({ count: 0 });

/** The tasks that a model has given to other agents. It can name no others. */
export class Delegations {
  readonly #task: TaskContext;
  readonly #jobs = new Map<string, Job>();
  readonly #watched = new Map<Job, Promise<void>>();
  readonly #options: Handoffs;
  #updates: Update[] = [];
  /** What the user has been answered in the model's place, if anything. It ends the loop. */
  handedOff?: string;

  constructor(task: TaskContext, earlier: Child[], options: Handoffs) {
    this.#task = task;
    this.#options = options;
    for (const child of earlier) this.#jobs.set(child.taskId, { child });
  }

  get children(): Child[] {
    return [...this.#jobs.values()].map(({ child }) => child);
  }

  /** Whether a background task has yet to be heard from. */
  get pending(): boolean {
    return this.#watched.size > 0 || this.#updates.length > 0;
  }

  /** What has happened in the background since the last call. With `wait`, at least one thing. */
  async updates(wait: boolean): Promise<Update[]> {
    if (wait && this.#updates.length === 0) await Promise.race(this.#watched.values());
    return this.#updates.splice(0);
  }

  /** With the id of a task that asks, answers it. With that of one that has ended, goes on from it. */
  async send(
    agent: string,
    message: Sendable,
    how: { repeatable: boolean; taskId?: string | null; background?: ToolCall },
  ): Promise<Content> {
    const { taskId, background, repeatable } = how;
    const earlier = taskId ? this.#find(taskId) : undefined;
    if (earlier && earlier.child.agent !== agent) {
      throw invalidArguments(`The task ${taskId} belongs to ${earlier.child.agent}.`);
    }
    if (earlier?.state && !isTerminal(earlier.state)) return this.message(earlier.child.taskId, message);
    if (this.#handsOff(agent)) {
      // The agent goes on from what it was last told in this conversation.
      const { contextId } = earlier?.child ?? this.children.findLast((child) => child.agent === agent) ?? {};
      return this.#handOff(agent, message, { contextId, repeatable });
    }
    const child = await this.#task.children.start(agent, message, {
      contextId: earlier?.child.contextId,
      repeatable,
    });
    const job: Job = { child, state: "TASK_STATE_WORKING", background };
    this.#jobs.set(child.taskId, job);
    return this.#carryOn(job);
  }

  async message(taskId: string, message: Sendable): Promise<Content> {
    const job = this.#asking(taskId);
    const wantsData = job.status?.question?.schema && typeof message === "string";
    this.#see(job, await this.#task.children.answer(job.child, wantsData ? asData(message) : message));
    return this.#carryOn(job);
  }

  /** Has the caller answer the task's question, and any that it asks later. */
  async forward(taskId: string): Promise<Content> {
    const job = this.#asking(taskId);
    await resultOf(() => this.#task.children.follow(job.child));
    return describe(this.#see(job, await this.#task.children.inspect(job.child)));
  }

  list(): Sendable {
    return [...this.#jobs.values()].map(({ child: { taskId, agent }, state }) => ({
      taskId,
      agent,
      state: state ? stateLabel(state) : "ended",
    }));
  }

  async inspect(taskId: string): Promise<Content> {
    const job = this.#find(taskId);
    if (!job.state) return parts(`The task ${taskId} ended during an earlier request.`);
    const status = await this.#task.children.inspect(job.child);
    // An approval is not the model's to give, so to the model such a task is still working.
    if (!isTerminal(status.state) && status.question?.kind !== "input") {
      return parts(
        `The task ${taskId} is still working.`,
        ...(isActive(status.state) ? [status.content] : []),
      );
    }
    this.#forget(job);
    return describe(this.#see(job, status));
  }

  async cancel(taskId: string): Promise<Content> {
    const job = this.#find(taskId);
    if (!job.state || isTerminal(job.state)) return parts(`The task ${taskId} has already ended.`);
    const status = this.#see(job, await this.#task.children.cancel(job.child));
    this.#forget(job);
    return status.state === "TASK_STATE_CANCELED"
      ? parts(`The task ${taskId} is canceled.`)
      : describe(status);
  }

  /** Recorded, so that a change of `handoffs` leaves a waiting task on its path. */
  #handsOff(agent: string): boolean {
    const kernel = kernelOf(this.#task);
    const isListed = !kernel.isFlat && (this.#options.handoffs?.includes(agent) ?? false);
    return kernel.decide(`hands off ${++kernel.local(newSendCount).count}`, isListed, { isRare: true });
  }

  async #handOff(agent: string, message: Sendable, options: DelegateOptions): Promise<Content> {
    const answer = await this.#task.delegate(agent, message, { ...options, stream: this.#options.stream });
    const { taskId, contextId, text, data = "(files)" } = answer;
    this.#jobs.set(taskId, { child: { agent, taskId, contextId }, state: "TASK_STATE_COMPLETED" });
    this.handedOff = paragraphs(this.handedOff, text || JSON.stringify(data));
    return parts(`The task ${taskId} is completed, and ${agent} has answered the user.`);
  }

  #find(taskId: string): Job {
    const job = this.#jobs.get(taskId);
    if (!job) throw invalidArguments(`You have no task "${taskId}".`);
    return job;
  }

  #asking(taskId: string): Job {
    const job = this.#find(taskId);
    if (job.state === "TASK_STATE_INPUT_REQUIRED") {
      this.#forget(job);
      return job;
    }
    throw invalidArguments(
      job.state && isActive(job.state)
        ? `The task ${taskId} is working, and takes a message only when it asks. Wait for it, or cancel it.`
        : `The task ${taskId} has ended. To go on from it, call the agent's tool with this taskId.`,
    );
  }

  #see(job: Job, status: ChildStatus): ChildStatus {
    job.state = status.state;
    job.status = status;
    return status;
  }

  /** The model has the task's news already, and needs no update. */
  #forget(job: Job): void {
    this.#watched.delete(job);
    this.#updates = this.#updates.filter(({ child }) => child !== job.child);
  }

  async #carryOn(job: Job): Promise<Content> {
    const { background: call, child } = job;
    job.state = "TASK_STATE_WORKING";
    if (!call) return describe(this.#see(job, await this.#task.children.settle(child)));
    const isCurrent = () => this.#watched.get(job) === watch;
    const watch: Promise<void> = resultOf(async () => {
      const status = await this.#task.children.settle(child);
      return describe(isCurrent() ? this.#see(job, status) : status);
    }).then((outcome) => {
      if (!isCurrent()) return;
      this.#watched.delete(job);
      this.#updates.push({ call, child, outcome });
    });
    this.#watched.set(job, watch);
    return parts(
      `The task ${child.taskId} is running in the background. You will be told when it ends or asks. ` +
        "To wait for that, end your turn.",
    );
  }
}

function describe({ taskId, agent, state, content, question, failure }: ChildStatus): Content {
  if (state === "TASK_STATE_COMPLETED") return parts(`The task ${taskId} is completed. Its answer:`, content);
  if (!isTerminal(state)) {
    const { text = content.text, options, freeText, schema } = question ?? {};
    return parts(
      `The task ${taskId} asks: ${text}`,
      ...(options ? [`The answer ${freeText ? "may" : "must"} be one of: ${options.join(", ")}.`] : []),
      ...(schema ? [`The answer must be JSON that fits ${JSON.stringify(schema)}.`] : []),
      "If you know the answer, give it with message_task. If not, use forward_question.",
    );
  }
  const why = failure ? describeFailure(failure) : content.text;
  const message = `The task ${taskId} of ${agent} is ${stateLabel(state)}. ${why}`;
  throw new FlotillaError(failure?.code ?? "child_failed", message, "Go on without it, or say what failed.");
}

function asData(text: string): Sendable {
  const data = parseIfJson(text, "The answer");
  if (data === undefined) throw invalidArguments("That task needs its answer as JSON.");
  return data ?? text;
}
