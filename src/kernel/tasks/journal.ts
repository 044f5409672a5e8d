import type { Failure } from "../../base/core/errors.ts";
import type {
  BudgetKind,
  ChildRef,
  Entry,
  Shortfall,
  StoredValue,
  Wording,
} from "../../base/protocol/entries.ts";
import type { Question, Usage } from "../../base/protocol/metadata.ts";
import type { Message } from "../../base/protocol/types.ts";
import { addUsage, MEASURES, mapUsage, NO_USAGE } from "../../base/protocol/usage.ts";

export interface StepRecord {
  kind?: string;
  name?: string;
  wording?: Wording;
  /** How many earlier forms of this approval it has replaced. */
  replaces?: number;
  startedAt?: number;
  /** Begun, and neither waiting nor over. Found so after a restart, the step was cut off. */
  executing?: boolean;
  /** Attempts that were cut off by a restart or a time-out, and so may have had their effect. */
  interruptions: number;
  failures: number;
  /** What it has spent, and how much of that before its latest attempt. */
  tokens: number;
  tokensBefore: number;
  wait?: { until?: number; question?: string; shortfall?: Shortfall };
  woken?: boolean;
  wokenWith?: unknown;
  saved?: StoredValue;
  setAside?: { budget: Usage; messageId: string };
  result?: StoredValue & { error?: Failure };
  transient?: boolean;
  /** In a retry: its result in the task before, and what makes its idempotency key a new one. */
  earlier?: StoredValue;
  salt?: string;
  /** In a retry, until it is asked for: whether its start is out of `script` too, and where its result stood. */
  unplaced?: { start: boolean; resultAt: number };
}

/** With every field that an ordinary step comes to have, since a long log folds faster into objects of one shape. */
function newStep(): StepRecord {
  return {
    kind: undefined,
    name: undefined,
    wording: undefined,
    startedAt: undefined,
    executing: undefined,
    interruptions: 0,
    failures: 0,
    tokens: 0,
    tokensBefore: 0,
    wait: undefined,
    woken: undefined,
    result: undefined,
    transient: undefined,
  };
}

export interface QuestionRecord {
  step: string;
  question: Question;
  expiresAt?: number;
  extends?: BudgetKind;
  askedAt: number;
  /** `by`: the member of staff who gave it. */
  answer?: { message: Message; at: number; approved?: boolean; by?: string; reason?: string };
}

export interface ChildRecord {
  child: ChildRef;
  /** The step that last dealt with it. */
  step: string;
  allowance: Usage;
  usage: Usage;
  unsettled?: Usage;
  ended?: boolean;
}

/** The kind of a step that only holds other steps. */
export const GROUP = "group";

/** A step inside a group is known by its key alone, and has no place in the order of replay. */
export function isUnordered(key: string): boolean {
  return key.includes("/");
}

/** What a task's log says about its run: steps, questions, children, spending and crashes. */
export class Journal {
  readonly steps = new Map<string, StepRecord>();
  /** Each step's first start and its result, in the order in which they happened. Replay follows it. */
  readonly script: { step: string; isResult: boolean }[] = [];
  /** How many of those are results. */
  results = 0;
  readonly decisions = new Map<string, boolean>();
  readonly questions = new Map<string, QuestionRecord>();
  /** The question that each waiting step asks, oldest first. */
  readonly #asking = new Map<string, string>();
  /** By the id of the message that started each. */
  readonly children = new Map<string, ChildRecord>();
  openChildren = 0;
  childNewsAt = 0;
  readonly finalizers = new Map<string, { kind: string; data?: unknown }>();

  /** By this task and its descendants. */
  usage: Usage = NO_USAGE;
  /** What descendants may have spent, or may yet, beyond what they have reported. */
  reserved: Usage = NO_USAGE;
  granted: Usage = NO_USAGE;
  /** How often more of each budget was approved, and the request for more that is open or was denied. */
  readonly extensions: Record<BudgetKind, { count: number; asked?: QuestionRecord }> = {
    agent: { count: 0 },
    share: { count: 0 },
  };
  /** Whether a step has spent tokens that it had not reserved. */
  spendsUnreserved = false;

  /** Restarts since the run last got anywhere, and how many of them came while it ran as the suspect. */
  crashes = 0;
  crashesAlone = 0;
  runsAlone = false;

  /** What a parent is told. */
  get account(): { usage: Usage; unsettled?: Usage } {
    const { usage, reserved } = this;
    return { usage, unsettled: MEASURES.some((measure) => reserved[measure] > 0) ? reserved : undefined };
  }

  step(key: string): StepRecord {
    const known = this.steps.get(key);
    if (known) return known;
    const step = newStep();
    this.steps.set(key, step);
    return step;
  }

  /** The revision under which a step last lacked budget, if one still waits for it. */
  get blockedUnder(): string | undefined {
    const waiting = this.steps.values().find(({ wait, result }) => wait?.shortfall && !result);
    return waiting?.wait?.shortfall?.revision;
  }

  /** Callers are shown one question at a time, so that an answer cannot be taken for another. */
  openQuestion(now: number): Question | undefined {
    for (const id of this.#asking.values()) {
      const asked = this.questions.get(id);
      if (asked && !asked.answer && now < (asked.expiresAt ?? Infinity)) return asked.question;
    }
    return undefined;
  }

  /** The id of the question that a step last waited on, unless that has been answered. */
  unansweredOf(step: string): string | undefined {
    const id = this.#asking.get(step);
    return this.questions.get(id ?? "")?.answer ? undefined : id;
  }

  apply(entry: Entry): void {
    switch (entry.type) {
      case "step": {
        const step = this.step(entry.step);
        if (step.startedAt === undefined) {
          step.startedAt = entry.at;
          step.kind = entry.kind;
          step.name = entry.name;
          step.wording = entry.wording;
          step.transient = entry.transient;
          this.#order(entry.step, false);
          if (entry.kind !== GROUP) this.usage = addUsage(this.usage, { steps: 1 });
        }
        if (step.wait?.shortfall) this.#asking.delete(entry.step);
        if (step.executing) step.interruptions++;
        step.executing = true;
        step.woken = false;
        step.wait = undefined;
        step.tokensBefore = step.tokens;
        break;
      }
      case "wait": {
        const step = this.#pause(entry);
        step.wait = entry;
        // It runs again once it has budget, and a wake cannot bring that sooner.
        if (entry.shortfall) step.woken = false;
        if (entry.error) step.failures++;
        if (entry.error?.code === "step_timeout" || entry.cutOff) step.interruptions++;
        if (entry.question) this.#asking.set(entry.step, entry.question);
        else this.#asking.delete(entry.step);
        break;
      }
      case "result":
        this.#pause(entry).result = entry;
        this.#asking.delete(entry.step);
        this.#order(entry.step, true);
        break;
      case "replaced":
        this.#replace(entry.step, entry.by);
        break;
      case "dropped":
        this.step(entry.step).wait = undefined;
        this.#asking.delete(entry.step);
        break;
      case "decision":
        this.decisions.set(entry.name, entry.value);
        break;
      case "wake": {
        const step = this.step(entry.step);
        Object.assign(step, { woken: true, wokenWith: entry.value ?? step.wokenWith });
        break;
      }
      case "saved":
        this.step(entry.step).saved = entry;
        break;
      case "question": {
        const { step, question, expiresAt, at: askedAt } = entry;
        const asked = { step, question, expiresAt, askedAt, extends: entry.extends };
        this.questions.set(entry.question.id, asked);
        if (entry.extends) this.extensions[entry.extends].asked = asked;
        break;
      }
      case "message": {
        const asked = this.questions.get(entry.answers ?? "");
        if (asked) asked.answer = entry;
        if (asked?.extends && entry.approved) {
          this.extensions[asked.extends] = { count: this.extensions[asked.extends].count + 1 };
        }
        break;
      }
      case "spent":
        this.usage = addUsage(this.usage, { tokens: entry.tokens });
        this.step(entry.step).tokens += entry.tokens;
        this.spendsUnreserved ||= !entry.reserved;
        break;
      case "set-aside":
        this.usage = addUsage(this.usage, entry.budget);
        this.step(entry.step).setAside = entry;
        break;
      case "granted":
        this.granted = addUsage(this.granted, entry.budget);
        break;
      case "child":
        this.#updateChild(entry);
        break;
      case "finalizer":
        if (entry.done) this.finalizers.delete(entry.id);
        else this.finalizers.set(entry.id, { kind: entry.kind, data: entry.data });
        break;
      case "resumed":
        this.crashes++;
        if (this.runsAlone) this.crashesAlone++;
        this.runsAlone = entry.alone ?? false;
        break;
      case "cleared":
        this.runsAlone = false;
        break;
      case "retry":
        this.#beginRetry(entry);
        break;
      case "kept":
        this.#place(entry.step);
        break;
    }
  }

  #order(step: string, isResult: boolean): void {
    if (isUnordered(step)) return;
    // An approval that replaced another has inherited that one's places in `script`.
    if (
      this.step(step).replaces &&
      this.script.some((place) => place.step === step && place.isResult === isResult)
    )
      return;
    this.script.push({ step, isResult });
    if (isResult) this.results++;
  }

  #replace(old: string, by: string): void {
    const replacement = this.step(by);
    // After a rollback it is an earlier form that comes back, and that has been asked already.
    replacement.replaces = (replacement.startedAt === undefined ? (this.step(old).replaces ?? 0) : 0) + 1;
    this.apply({ type: "dropped", step: old, at: 0 });
    for (const place of this.script) if (place.step === old) place.step = by;
    if (replacement.result) this.#order(by, true);
  }

  #beginRetry({ ordered, reopened, at }: Extract<Entry, { type: "retry" }>): void {
    for (const [index, { step: key, isResult }] of this.script.splice(ordered).entries()) {
      const step = this.step(key);
      step.unplaced ??= { start: !isResult, resultAt: Infinity };
      if (!isResult) continue;
      step.unplaced.resultAt = ordered + index;
      this.results--;
    }
    for (const { step: key, salt } of reopened) {
      const step = this.step(key);
      if (step.result?.error?.code === "step_timeout") step.interruptions++;
      // What a delegation has saved is how it was following the child, which begins afresh.
      if (step.kind === "delegate") step.saved = undefined;
      const earlier = step.result?.error ? undefined : (step.result ?? step.earlier);
      Object.assign(step, { earlier, salt: salt ?? step.salt, startedAt: at, failures: 0 });
      step.result = step.wait = undefined;
      this.#asking.delete(key);
    }
    // Whoever could not or would not allow more budget, or did not answer in time, is asked again.
    for (const [id, { step, question, answer }] of this.questions) {
      const isMoot = question.kind === "budget" ? !answer?.approved : !answer && !this.step(step).result;
      if (!isMoot) continue;
      this.questions.delete(id);
      this.#asking.delete(step);
      this.step(step).wait = undefined;
    }
    for (const extension of Object.values(this.extensions)) extension.asked = undefined;
  }

  #place(key: string): void {
    const step = this.step(key);
    if (step.unplaced?.start) this.#order(key, false);
    if (step.unplaced && step.result) this.#order(key, true);
    step.unplaced = undefined;
  }

  #pause({ step: key, timeMs }: { step: string; timeMs: number }): StepRecord {
    this.crashes = this.crashesAlone = 0;
    this.runsAlone = false;
    if (timeMs) this.usage = addUsage(this.usage, { timeMs });
    const step = this.step(key);
    step.executing = false;
    return step;
  }

  #updateChild({
    child,
    step,
    allowance,
    usage,
    unsettled,
    ended,
    at,
  }: Extract<Entry, { type: "child" }>): void {
    const old = this.children.get(child.messageId);
    if (old) this.#countChild(old, -1);
    const updated = {
      child,
      step,
      allowance: allowance ?? old?.allowance ?? NO_USAGE,
      usage: usage ?? old?.usage ?? NO_USAGE,
      unsettled,
      ended: ended ?? old?.ended,
    };
    this.childNewsAt = at;
    this.children.set(child.messageId, updated);
    this.#countChild(updated, 1);
  }

  #countChild({ allowance, usage, unsettled, ended }: ChildRecord, sign: 1 | -1): void {
    this.usage = addUsage(this.usage, usage, sign);
    if (!ended) this.openChildren += sign;
    const unspent = mapUsage((measure) => Math.max(allowance[measure] - usage[measure], 0));
    this.reserved = addUsage(this.reserved, ended ? unsettled : unspent, sign);
  }
}
