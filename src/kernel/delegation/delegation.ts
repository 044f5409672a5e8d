import { FlotillaError } from "../../base/core/errors.ts";
import { Content, type Sendable, toParts } from "../../base/protocol/content.ts";
import { stateLabel } from "../../base/protocol/types.ts";
import type { Steps } from "../replay/steps.ts";
import type { KernelStep } from "../run/internal.ts";
import type { Scope } from "../run/scope.ts";
import type { Answer, Child, ChildStatus, FollowOptions, TaskContext } from "../run/types.ts";
import { ChildCall, type Plan } from "./child-call.ts";
import type { ChildSnapshot } from "./child-view.ts";

/** About half a minute of tries in all, which outlasts a restart. */
const RETRIES = 6;

/** `delegate` and `children`, each made of steps that visit the child. */
export function delegation(scope: Scope, steps: Steps): Pick<TaskContext, "delegate" | "children"> {
  /** An outside agent may answer with a message and keep no task that could be asked about later. */
  const taskless = new Map<string, ChildSnapshot>();
  /** The question that each child was last seen to ask, which is the one that `children.answer` is for. */
  const asked = new Map<string, string | undefined>();

  async function visit(plan: Plan): Promise<ChildSnapshot> {
    const known = taskless.get(plan.taskId ?? "");
    if (known) return known;
    // These may change in a deploy without making this another step.
    const input = { ...plan, timeoutMs: undefined, repeatable: undefined };
    const options = {
      kind: "delegate",
      input,
      retries: RETRIES,
      followsChild: true,
      spendsTokens: !plan.taskId,
    };
    const named = { answers: asked.get(plan.taskId ?? ""), ...plan };
    const work = (step: KernelStep) => new ChildCall(scope, step, named, steps.delegating).run();
    const snapshot = await steps.request(plan.agent, work, options);
    if (snapshot.taskId && snapshot.question) asked.set(snapshot.taskId, snapshot.question.id);
    if (snapshot.taskId) return snapshot;
    const numbered = { ...snapshot, taskId: `message-${taskless.size + 1}` };
    taskless.set(numbered.taskId, numbered);
    return numbered;
  }

  async function follow<Data>(first: Omit<Plan, "until">, options: FollowOptions): Promise<Answer<Data>> {
    const { agent } = first;
    const { onQuestion, timeoutMs } = options;
    const until = onQuestion ? "asked" : "ended";
    let snapshot = await visit({ ...first, until, timeoutMs });
    while (snapshot.question) {
      const { taskId, contextId, question } = snapshot;
      const answer = await onQuestion?.(question);
      const then =
        answer === undefined ? { passUp: question.id } : { send: toParts(answer), answers: question.id };
      snapshot = await visit({ agent, taskId, contextId, until, timeoutMs, ...then });
    }
    const { content, state, failure, ...rest } = statusOf(agent, snapshot);
    if (state === "TASK_STATE_COMPLETED")
      return Object.assign(content as Content<Data>, rest, { usage: snapshot.usage });
    const reason = failure?.message ?? new Content(snapshot.parts).text;
    const message = `${agent}'s task ${ENDINGS[stateLabel(state)]}${reason ? `: ${reason}` : "."}`;
    const next = failure?.next ?? "Send the request again.";
    const cause = { origin: failure?.origin ?? failure?.code };
    if (state === "TASK_STATE_REJECTED") throw new FlotillaError("child_rejected", message, next, cause);
    if (state === "TASK_STATE_CANCELED") throw new FlotillaError("child_canceled", message, next, cause);
    throw new FlotillaError("child_failed", message, next, cause);
  }

  const to = ({ agent, taskId, contextId }: Child) => ({ agent, taskId, contextId });
  const status = async (plan: Plan) => statusOf(plan.agent, await visit(plan));
  const send = (content: unknown) => ({ send: toParts(content as Sendable) });

  return {
    delegate: (agent, content, options = {}) =>
      follow(
        { agent, contextId: options.contextId, ...send(content), repeatable: options.repeatable },
        options,
      ),
    children: {
      start: async (agent, content, { contextId, repeatable } = {}) =>
        to(await status({ agent, contextId, ...send(content), until: "now", repeatable })) as Child<never>,
      inspect: (child) => status({ ...to(child), until: "now" }),
      settle: (child) => status({ ...to(child), until: "asked" }),
      follow: (child, options = {}) => follow(to(child), options),
      answer: (child, content) => status({ ...to(child), ...send(content), until: "now" }),
      cancel: (child) => status({ ...to(child), cancel: true, until: "now" }),
    },
  };
}

const ENDINGS: Record<string, string> = {
  rejected: "was rejected",
  canceled: "was canceled",
  failed: "failed",
};

function statusOf(agent: string, snapshot: ChildSnapshot): ChildStatus {
  const { taskId = "", contextId = "", state, artifacts, question, failure } = snapshot;
  const parts = artifacts.flatMap((artifact) => artifact.parts);
  const content = new Content(parts.length > 0 ? parts : snapshot.parts);
  return { agent, taskId, contextId, state, artifacts, content, question, failure };
}
