import { FlotillaError } from "../../base/core/errors.ts";
import { Content, type Sendable } from "../../base/protocol/content.ts";
import type { Message } from "../../base/protocol/types.ts";
import { delegation } from "../delegation/delegation.ts";
import { delegateNames, describeDelegates } from "../delegation/peers.ts";
import { chosenOption } from "../questions/choices.ts";
import { addressOf } from "../questions/deciders.ts";
import { conversation } from "../replay/conversation.ts";
import type { Outputs } from "../replay/outputs.ts";
import type { Steps } from "../replay/steps.ts";
import { Ended } from "../run/control.ts";
import type { KernelStep, KernelStepOptions } from "../run/internal.ts";
import type { Scope } from "../run/scope.ts";
import {
  type Action,
  type ApproveOptions,
  type ArtifactOptions,
  type AskOptions,
  type Decision,
  type DelegateOptions,
  Reply,
  type TaskContext,
} from "../run/types.ts";
import { originOf, wordingOf } from "../tasks/ids.ts";
import { failed } from "../tasks/status.ts";

type Argument<Method extends "stream" | "reject", Index extends number> = Parameters<
  TaskContext[Method]
>[Index];

/** The `task` that `run` is given. */
export class RunContext {
  readonly id;
  readonly contextId;
  readonly agent;
  readonly caller;
  readonly chain;
  readonly rootId;
  readonly message;
  readonly content;
  readonly text;
  readonly data;
  readonly acceptedOutputModes;
  readonly extensions;
  readonly metadata;
  readonly #scope: Scope;
  readonly #steps: Steps;
  readonly #outputs: Outputs;
  #kernel?: unknown;
  #decided?: Map<string, boolean>;
  #locals?: Map<() => unknown, unknown>;
  #delegation?: ReturnType<typeof delegation>;

  constructor(scope: Scope, steps: Steps, outputs: Outputs, input: unknown) {
    this.#scope = scope;
    this.#steps = steps;
    this.#outputs = outputs;
    const { created, history } = scope.log.record;
    this.id = originOf(created).id;
    this.contextId = created.contextId;
    this.agent = scope.agent.name;
    this.caller = created.caller;
    this.chain = created.chain;
    this.rootId = created.holding?.[0] ?? this.id;
    this.message = history[0] as Message;
    this.content = new Content(this.message.parts);
    this.text = this.content.text;
    this.data = scope.agent.input ? input : this.content.data;
    this.acceptedOutputModes = created.acceptedOutputModes ?? [];
    this.extensions = created.extensions ?? [];
    this.metadata = created.metadata ?? {};
  }

  get env() {
    return this.#scope.env;
  }

  get signal() {
    return this.#scope.signal;
  }

  get files() {
    return this.content.files;
  }

  conversation({ last }: { last?: number } = {}) {
    return conversation(this.#scope, this.#steps, last);
  }

  async references() {
    const ids = this.message.referenceTaskIds ?? [];
    return ids.length === 0
      ? []
      : this.#steps.request("references", () => this.#scope.readTasks(this.caller, ids));
  }

  progress(text: string) {
    this.#outputs.progress(text);
  }

  artifact(content: Sendable, options?: ArtifactOptions) {
    this.#outputs.artifact(content, options);
  }

  async stream(chunks: Argument<"stream", 0>, options: Argument<"stream", 1> = {}) {
    if (this.#outputs.attempt) return this.#textOf(await this.#outputs.stream(chunks, options));
    const { id, text } = await this.#steps.request(
      options.name ?? "stream",
      async () => {
        const id = await this.#outputs.stream(chunks, options);
        // An artifact with a chosen id may be replaced later, so its text is recorded.
        return { id, text: options.id && this.#textOf(id) };
      },
      // Half-read chunks cannot be read again, so only a replay, which makes them anew, can retry.
      { kind: "stream", spendsTokens: false, retries: 0, timeoutMs: options.timeoutMs },
    );
    return text ?? this.#textOf(id);
  }

  reply(content: Sendable) {
    return new Reply(content);
  }

  reject(reason: Argument<"reject", 0>): never {
    const next = "Change the request, or ask another agent.";
    const failure = typeof reason === "string" ? { code: "rejected", message: reason, next } : reason;
    this.#scope.end(failed(failure, "TASK_STATE_REJECTED"));
    throw new Ended();
  }

  async ask(text: string, { id, timeoutMs, kind = "input", by, selfApproval, ...rest }: AskOptions = {}) {
    const question = { ...rest, ...addressOf({ by, selfApproval }), kind, text };
    const work = (step: KernelStep) => step.ask("", question, timeoutMs)?.content.parts;
    const parts = await this.#steps.request(text, work, {
      kind: "ask",
      id,
      spendsTokens: false,
      wording: wordingOf(id === undefined ? ["ask"] : ["ask", id], text),
    });
    if (!parts) throw new FlotillaError("question_expired", `Nobody answered: ${text}`, "Ask again.");
    const option = chosenOption(rest.options, new Content(parts).text);
    return new Content(option === undefined ? parts : [{ text: option }]);
  }

  async approve(text: string, options?: ApproveOptions) {
    return (await this.decision(text, options)).approved;
  }

  async decision(
    text: string,
    { id, action, timeoutMs, followUps, ...deciders }: ApproveOptions = {},
  ): Promise<Decision> {
    const question = { kind: "approval", text, action, followUps, ...addressOf(deciders) } as const;
    const work = (step: KernelStep): Decision | boolean => {
      const { approved = false, by, reason } = step.ask("", question, timeoutMs) ?? {};
      return { approved, ...(by && { by }), ...(reason && { reason }) };
    };
    // Without either, the text is all that says what is approved.
    const wording = action || id !== undefined ? wordingOf(["approve", action, id], text) : undefined;
    const options = { kind: "approve", id, spendsTokens: false, input: action, wording };
    const decision = await this.#steps.request(text, work, options);
    // Format 1 stored only whether it was approved.
    return typeof decision === "boolean" ? { approved: decision } : decision;
  }

  async isPending(action: Action) {
    return (await this.#pendingApprovals(action)).length > 0;
  }

  /** Two steps, so that one which is run again still knows which approvals it has withdrawn. */
  async withdraw(action: Action) {
    const pending = await this.#pendingApprovals(action);
    if (pending.length === 0) return false;
    const work = () => Promise.all(pending.map((each) => this.#scope.approvals.withdraw(this.caller, each)));
    return (await this.#steps.request("withdraw", work, { spendsTokens: false, input: action })).every(
      Boolean,
    );
  }

  #pendingApprovals(action: Action) {
    const work = () => this.#scope.approvals.find(this.caller, action);
    return this.#steps.request("pending approvals", work, { spendsTokens: false, input: action });
  }

  async sleep(durationMs: number) {
    const work = (step: KernelStep) => {
      const left = step.startedAt + durationMs - Date.now();
      // NaN goes on to `wait`, which refuses it.
      if (!(left <= 0)) step.wait(left);
    };
    await this.#steps.request("sleep", work, { kind: "sleep", spendsTokens: false });
  }

  step<T>(name: string, work: (step: KernelStep) => T | Promise<T>, options?: KernelStepOptions) {
    return this.#steps.request(name, work, { ...options, isUnique: true });
  }

  /** See `kernelOf`. */
  get kernel(): unknown {
    if (this.#kernel) return this.#kernel;
    const steps = this.#steps;
    const own = {
      isFlat: steps.isFlat,
      step: steps.request.bind(steps),
      group: steps.group.bind(steps),
      unordered: steps.unordered.bind(steps),
      namespace: steps.namespace.bind(steps),
    };
    this.#kernel = new Proxy(this, {
      get(task, key) {
        const member = Reflect.get(own, key) ?? Reflect.get(task, key);
        return typeof member === "function" ? member.bind(task) : member;
      },
    });
    return this.#kernel;
  }

  patched(name: string): boolean {
    return this.#decide(`patched ${name}`, !this.#steps.replaying, true);
  }

  decide(name: string, value: boolean, { isRare = false } = {}): boolean {
    // A log of format 1 has no decisions, so there a missing one does not mean no.
    if (!isRare || this.#steps.isFlat) return this.#decide(name, value, !isRare);
    return this.#decide(name, value && !this.#steps.replaying, value);
  }

  /** What the log says, or else `value`, which is logged if `isLogged` and the run has effects. */
  #decide(name: string, value: boolean, isLogged: boolean): boolean {
    const { log, closed } = this.#scope;
    const known = log.record.journal.decisions.get(name) ?? this.#decided?.get(name);
    if (known !== undefined) return known;
    if (isLogged && !closed && !this.#steps.replaying) log.append({ type: "decision", name, value });
    else if (isLogged) this.#decided = (this.#decided ?? new Map()).set(name, value);
    return value;
  }

  local<T>(create: () => T): T {
    this.#locals ??= new Map();
    if (!this.#locals.has(create)) this.#locals.set(create, create());
    return this.#locals.get(create) as T;
  }

  async delegates() {
    if (!this.decide("has delegates", delegateNames(this.#scope).length > 0)) return [];
    return this.#steps.request("delegates", ({ context }) => describeDelegates(this.#scope, context));
  }

  delegate(agent: string, content: Sendable, options?: DelegateOptions) {
    return this.#delegating.delegate(agent, content, options);
  }

  get children() {
    return this.#delegating.children;
  }

  get #delegating() {
    this.#delegation ??= delegation(this.#scope, this.#steps);
    return this.#delegation;
  }

  #textOf(artifactId = ""): string {
    const parts = this.#scope.log.record.artifacts.get(artifactId)?.parts ?? [];
    return parts.map((part) => part.text ?? "").join("");
  }
}
