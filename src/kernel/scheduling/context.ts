import { FlotillaError } from "../../base/core/errors.ts";
import { Content, type Sendable } from "../../base/protocol/content.ts";
import type { Message } from "../../base/protocol/types.ts";
import { delegation } from "../delegation/delegation.ts";
import { delegateNames, describeDelegates } from "../delegation/peers.ts";
import { chosenOption } from "../questions/choices.ts";
import { conversation } from "../replay/conversation.ts";
import type { Outputs } from "../replay/outputs.ts";
import type { Steps } from "../replay/steps.ts";
import { Ended } from "../run/control.ts";
import type { KernelStep, KernelStepOptions } from "../run/internal.ts";
import type { Scope } from "../run/scope.ts";
import {
  type ArtifactOptions,
  type AskOptions,
  type DelegateOptions,
  Reply,
  type TaskContext,
} from "../run/types.ts";
import { failed } from "../tasks/status.ts";

type Argument<Method extends "stream" | "approve" | "reject", Index extends number> = Parameters<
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
  #locals?: Map<() => unknown, unknown>;
  #delegation?: ReturnType<typeof delegation>;

  constructor(scope: Scope, steps: Steps, outputs: Outputs, input: unknown) {
    this.#scope = scope;
    this.#steps = steps;
    this.#outputs = outputs;
    const { created, history } = scope.log.record;
    this.id = created.id;
    this.contextId = created.contextId;
    this.agent = scope.agent.name;
    this.caller = created.caller;
    this.chain = created.chain;
    this.rootId = created.holding?.[0] ?? created.id;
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
    return ids.length === 0 ? [] : this.step("references", () => this.#scope.readTasks(this.caller, ids));
  }

  progress(text: string) {
    this.#outputs.progress(text);
  }

  artifact(content: Sendable, options?: ArtifactOptions) {
    this.#outputs.artifact(content, options);
  }

  async stream(chunks: Argument<"stream", 0>, options: Argument<"stream", 1> = {}) {
    if (this.#outputs.attempt) return this.#textOf(await this.#outputs.stream(chunks, options));
    const { id, text } = await this.step(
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

  async ask(text: string, { timeoutMs, kind = "input", ...rest }: AskOptions = {}) {
    const work = (step: KernelStep) => step.ask("", { ...rest, kind, text }, timeoutMs)?.content.parts;
    const parts = await this.step(text, work, { kind: "ask", spendsTokens: false });
    if (!parts) throw new FlotillaError("question_expired", `Nobody answered: ${text}`, "Ask again.");
    const option = chosenOption(rest.options, new Content(parts).text);
    return new Content(option === undefined ? parts : [{ text: option }]);
  }

  approve(text: string, { action, timeoutMs }: Argument<"approve", 1> = {}) {
    const work = (step: KernelStep) =>
      step.ask("", { kind: "approval", text, action }, timeoutMs)?.approved ?? false;
    return this.step(text, work, { kind: "approve", spendsTokens: false, input: action });
  }

  async sleep(durationMs: number) {
    const work = (step: KernelStep) => {
      const left = step.startedAt + durationMs - Date.now();
      // NaN goes on to `wait`, which refuses it.
      if (!(left <= 0)) step.wait(left);
    };
    await this.step("sleep", work, { kind: "sleep", spendsTokens: false });
  }

  step<T>(name: string, work: (step: KernelStep) => T | Promise<T>, options?: KernelStepOptions) {
    return this.#steps.request(name, work, options);
  }

  local<T>(create: () => T): T {
    this.#locals ??= new Map();
    if (!this.#locals.has(create)) this.#locals.set(create, create());
    return this.#locals.get(create) as T;
  }

  async delegates() {
    if (delegateNames(this.#scope).length === 0) return [];
    return this.step("delegates", ({ context }) => describeDelegates(this.#scope, context));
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
