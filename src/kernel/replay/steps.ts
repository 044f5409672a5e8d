import { AsyncLocalStorage } from "node:async_hooks";
import { stackOf, withoutSecrets } from "../../base/core/disclosure.ts";
import { FlotillaError, toFailure } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import type { Mismatch } from "../../base/protocol/operations.ts";
import { currentBranch, type Group } from "../run/branch.ts";
import type { GroupStep, KernelStep, KernelStepOptions } from "../run/internal.ts";
import type { Scope } from "../run/scope.ts";
import { GROUP } from "../tasks/journal.ts";
import { currentStep } from "./attempt.ts";
import { Driver } from "./driver.ts";
import { KeptSteps } from "./kept-steps.ts";
import { ReplayOrder, type StepRequest } from "./replay-order.ts";
import { logStepFailure } from "./step-failure.ts";
import { fromStored, toStored } from "./stored-values.ts";

/** What the run does at the turning points of its replay. */
export interface ReplayListener {
  onCaughtUp(): void;
  onMismatch(held: Mismatch): void;
  onPause(): void;
  onReplace(logged: string, request: StepRequest): void;
}

/** See `KernelTask.namespace`. */
const currentNamespace = new AsyncLocalStorage<{ scope: Scope; key: string }>();

/** The steps of one run: names them, replays the recorded, and has the rest driven. */
export class Steps {
  /** Delegations that have been asked for and are not over. */
  delegating = 0;
  readonly #scope: Scope;
  readonly #listener: ReplayListener;
  readonly #occurrences = new Map<string, number>();
  #made?: { order: ReplayOrder; driver: Driver };
  #kept?: KeptSteps;

  constructor(scope: Scope, listener: ReplayListener) {
    this.#scope = scope;
    this.#listener = listener;
  }

  /** Made when first needed, since many runs take no step. */
  get #parts(): { order: ReplayOrder; driver: Driver } {
    if (this.#made) return this.#made;
    const order = new ReplayOrder(this.#scope.log.record.journal, this.#scope.ticks, {
      ...this.#listener,
      onQuiet: () => this.check(),
    });
    this.#made = { order, driver: new Driver(this.#scope, order) };
    return this.#made;
  }

  get #keptSteps(): KeptSteps {
    this.#kept ??= new KeptSteps(this.#scope, this.#parts.driver);
    return this.#kept;
  }

  get replaying(): boolean {
    return this.#made?.order.replaying ?? this.#scope.log.record.journal.script.length > 0;
  }

  get delivered(): number {
    return this.#made?.order.delivered ?? 0;
  }

  /** See `KernelTask.isFlat`. */
  get isFlat(): boolean {
    return this.#scope.log.record.created.format === undefined;
  }

  async request<T>(
    name: string,
    work: (step: KernelStep) => T | Promise<T>,
    options: KernelStepOptions = {},
  ): Promise<T> {
    const { kind = "step", before, followsChild } = options;
    if (before && this.isFlat) await before();
    return this.#take(name, options, async (key) => {
      if (before && !this.isFlat) await this.#prepare(key, before);
      if (followsChild) this.delegating++;
      await this.#parts.driver.drive({ ...options, key, kind, name, work });
      if (followsChild) this.delegating--;
    });
  }

  /** See `KernelTask.group`. */
  async group<T>(name: string, input: unknown, work: (group: GroupStep) => Promise<T>): Promise<T> {
    if (this.isFlat) return work({ saved: undefined, save() {} });
    const scope = this.#scope;
    const { log } = scope;
    return this.#take(name, { kind: GROUP, input }, async (step) => {
      const record = log.record.journal.step(step);
      if (record.startedAt === undefined) log.append({ type: "step", step, kind: GROUP, name });
      const save = (value: unknown) =>
        log.append({ type: "saved", step, ...toStored(value, "What is saved") });
      await this.#inside(step, async () => {
        try {
          const stored = toStored(
            await work({ saved: fromStored(record.saved), save }),
            `The result of ${name}`,
          );
          if (!scope.closed) log.append({ type: "result", step, ...stored, timeMs: 0 });
        } catch (error) {
          this.#fail(step, error);
        }
      });
    });
  }

  /** See `KernelTask.unordered`. */
  unordered<T>(name: string, work: () => Promise<T>): Promise<T> {
    const branch = currentBranch.getStore();
    if (this.isFlat || branch?.scope !== this.#scope) return work();
    if (branch.group) return currentBranch.run({ ...branch, group: { ...branch.group, key: name } }, work);
    return this.#inside(name, work);
  }

  /** See `KernelTask.namespace`. */
  namespace<T>(name: string, input: unknown, work: () => Promise<T>): Promise<T> {
    const key = this.#keyOf("namespace", name, { input }, undefined);
    return currentNamespace.run({ scope: this.#scope, key }, work);
  }

  /** For when `run` is over. */
  mismatch(): Mismatch | undefined {
    return this.replaying ? this.#parts.order.mismatch() : undefined;
  }

  /** Starts the replay's clock, so that a `run` which never asks for its first step is noticed. */
  begin(): void {
    if (this.replaying) void this.#parts.order.advance();
  }

  check(): void {
    this.#made?.driver.check();
  }

  close(): void {
    this.#made?.order.close();
    this.#made?.driver.close();
  }

  /** Gives the step's recorded result. If it has none, `finish` is called once the replay allows, to log one. */
  async #take<T>(
    name: string,
    options: KernelStepOptions,
    finish: (key: string) => Promise<void>,
  ): Promise<T> {
    const { kind = "step", wording } = options;
    const scope = this.#scope;
    const outer = currentStep.getStore();
    if (outer?.scope === scope) {
      const message = `The ${kind} "${name}" was started inside the step "${outer.name}".`;
      const next = "Steps do not nest: start it from run itself, or in a model loop from a taskTool().";
      throw new FlotillaError("nested_step", message, next);
    }
    if (scope.closed) return new Promise(() => {});
    const branch = currentBranch.getStore();
    const group = branch?.scope === scope ? branch.group : undefined;
    const { order } = this.#parts;
    const delivered = Promise.withResolvers<void>();
    const request: StepRequest = {
      key: this.#keyOf(kind, name, options, group),
      kind,
      name,
      wording,
      deliver: delivered.resolve,
    };

    if (!group) {
      const askedEarly =
        kind === "approve" && new Promise<void>((askEarly) => Object.assign(request, { askEarly }));
      const mayRun = askedEarly ? Promise.race([order.caughtUp, askedEarly]) : order.caughtUp;
      order.request(request);
      if (scope.log.record.created.retry) void mayRun.then(() => this.#keptSteps.place(request.key));
      if (this.#isOpen(request))
        void mayRun.then(() => (this.#isOpen(request) ? finish(request.key) : undefined));
      await delivered.promise;
    } else if (this.#isOpen(request)) {
      group.onWait?.(1);
      await order.caughtUp;
      if (this.#isOpen(request)) await finish(request.key);
      group.onWait?.(-1);
    }
    const { result } = scope.log.record.journal.step(request.key);
    if (scope.closed) return new Promise(() => {});
    if (result?.error) throw FlotillaError.from(result.error);
    return fromStored(result) as T;
  }

  #isOpen({ key }: StepRequest): boolean {
    const { closed, log } = this.#scope;
    return !closed && !log.record.journal.step(key).result;
  }

  #keyOf(
    kind: string,
    name: string,
    { input, id, isUnique }: KernelStepOptions,
    group: Group | undefined,
  ): string {
    const known = id === undefined ? [kind, name, input] : [kind, name, input, id];
    const namespace = currentNamespace.getStore();
    if (!group && namespace?.scope === this.#scope) known.unshift(namespace.key);
    const identity = `${group ? `${group.key}/` : ""}${digest(JSON.stringify(known), 16)}`;
    const occurrence = (this.#occurrences.get(identity) ?? 0) + 1;
    if (occurrence > 1 && isUnique && !this.isFlat) {
      throw new FlotillaError(
        "repeated_step",
        `The step "${name}" was taken twice with the same input, so a change of their order could swap their results.`,
        "Tell them apart: put the item or the round in the name, or pass it as { input }.",
      );
    }
    this.#occurrences.set(identity, occurrence);
    return `${identity}.${occurrence}`;
  }

  /** Runs `before` as a group. If it fails, that is logged as the step's result. */
  #prepare(key: string, before: () => Promise<unknown>): Promise<unknown> {
    return this.#inside(key, () =>
      before().then(undefined, (error) => {
        if (!this.#scope.closed)
          this.#scope.log.append({ type: "step", step: key, kind: GROUP, name: "prepare" });
        this.#fail(key, error);
      }),
    );
  }

  #fail(step: string, error: unknown): void {
    const { closed, log, env } = this.#scope;
    if (closed) return;
    logStepFailure(this.#scope, undefined, error);
    const failure = withoutSecrets(toFailure(error), env);
    log.append({ type: "result", step, error: failure, stack: stackOf(error, env), timeMs: 0 });
  }

  /** Runs the code of a group, which keeps the task in memory unless it is waiting for one of its steps. */
  async #inside<T>(key: string, work: () => Promise<T>): Promise<T> {
    const { driver } = this.#parts;
    const branch = currentBranch.getStore();
    let awaited = 0;
    let isOver = false;
    const onWait = (change: 1 | -1) => {
      awaited += change;
      if (isOver) return;
      if (awaited === 0) driver.work();
      else if (awaited === 1 && change === 1) driver.rest();
    };
    driver.work();
    try {
      return await (branch ? currentBranch.run({ ...branch, group: { key, onWait } }, work) : work());
    } finally {
      isOver = true;
      if (awaited > 0) driver.work();
      // A result in the log's order keeps the task awake until it is delivered. Without one, the caller needs a moment.
      if (this.#scope.log.record.journal.steps.get(key)?.result) driver.rest();
      else void this.#scope.ticks.next().then(() => driver.rest());
    }
  }
}
