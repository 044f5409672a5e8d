// A child that has used up its share of the budget asks for more, and its parent grants it without a person.

import { digest } from "../../base/core/hash.ts";
import type { FlotillaMetadata, Question, Usage } from "../../base/protocol/metadata.ts";
import { questionOf } from "../../base/protocol/metadata.ts";
import { isTerminal, type Message } from "../../base/protocol/types.ts";
import { addUsage, NO_USAGE } from "../../base/protocol/usage.ts";
import { available, lackingShare } from "../budget/budget.ts";
import type { Host, Scope } from "../run/scope.ts";
import { idempotencyKeyOf } from "../tasks/ids.ts";
import type { ChildRecord } from "../tasks/journal.ts";
import { connect } from "./peers.ts";

/** Gives the child an equal share of what the parent has left. Returns the approval's metadata. */
export function grantShare(
  parent: Pick<Scope, "agent" | "log" | "reservedTokens">,
  { child, allowance, step }: ChildRecord,
  question: Question,
  measure: keyof Usage,
): FlotillaMetadata {
  const { log } = parent;
  const shares = log.record.journal.openChildren + 1;
  const budget = { ...NO_USAGE, [measure]: Math.ceil(Math.floor(available(parent)[measure]) / shares) };
  log.append({ type: "child", step, child, allowance: addUsage(allowance, budget) });
  log.commit();
  return { answers: question.id, budget };
}

/**
 * For the child that `step` started and left working, if no step follows it now. If the parent has nothing
 * to give, the child waits until one does, since only a step can ask a person.
 */
export async function topUpInBackground(host: Host, taskId: string, step: string): Promise<void> {
  const unattended = () => {
    const log = host.logs.find(taskId);
    if (!log || isTerminal(log.record.state)) return undefined;
    const { created, journal } = log.record;
    const known = journal.children.get(idempotencyKeyOf(created, step));
    return known && !known.ended && journal.steps.get(known.step)?.result ? { log, known } : undefined;
  };
  const before = unattended();
  if (!before) return;
  const { agent, taskId: id = "", messageId } = before.known.child;
  const client = connect(host, agent, { caller: before.log.record.created.caller, chain: [host.agent.name] });
  const question = questionOf(await client.call("GetTask", { id, historyLength: 0 }));
  const measure = question && lackingShare(question);
  // The log was not pinned, and may have changed during the call.
  const now = unattended();
  if (!question || !measure || !now) return;
  const parent = { agent: host.agent, log: now.log, reservedTokens: 0 };
  if (available(parent)[measure] < 1) return;
  const message: Message = {
    messageId: digest(`${messageId} ${question.id}`),
    role: "ROLE_USER",
    taskId: id,
    parts: [{ text: "approve" }],
    metadata: { flotilla: grantShare(parent, now.known, question, measure) },
  };
  await client.call("SendMessage", { message, configuration: { returnImmediately: true, historyLength: 0 } });
}
