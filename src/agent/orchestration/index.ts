export type { AgentQuery } from "../../base/protocol/search.ts";
export { type Blackboard, blackboard, type WriteOptions } from "./blackboard.ts";
export type { Section, SectionHead } from "./board/operations.ts";
export { defineBoard } from "./board/worker.ts";
export {
  type ChoiceOptions,
  type Condition,
  chooseAgents,
  findAgents,
  type Rule,
  type Target,
} from "./choose.ts";
export type { WaitOptions } from "./claim.ts";
export { type Debated, type DebateOptions, debate, type Statement } from "./debate.ts";
export type { Decider, Decision } from "./decider.ts";
export { type DraftOptions, draftPlan } from "./draft-plan.ts";
export {
  type Escalation,
  type EscalationOptions,
  escalate,
  type FailureEscalation,
  requireApproval,
} from "./escalate.ts";
export { events } from "./events/deliver.ts";
export { broadcast, eventOf, type PublishOptions, publish } from "./events/publish.ts";
export { type EventSource, subscribe } from "./events/subscribe.ts";
export type { Published } from "./events/wire.ts";
export { type Grade, type GradeOptions, grade } from "./grade.ts";
export { type HandoffOptions, handoff, handTo } from "./handoff.ts";
export { type Lock, type LockOptions, withLock } from "./lock.ts";
export type { Member } from "./member.ts";
export { modelDecider } from "./model-decider.ts";
export { type Gathered, type ParallelOptions, parallel } from "./parallel.ts";
export { pipeline } from "./pipeline.ts";
export { type PlanOptions, type PlanResult, runPlan, type Setback } from "./plan.ts";
export type { PlanStep } from "./plan-graph.ts";
export { type Reviewed, type ReviewOptions, type Round, review } from "./review.ts";
export { routable, type Standing } from "./routable.ts";
export { type RouteOptions, route } from "./route.ts";
export { type Schedule, schedule } from "./schedule.ts";
export { judge, type VoteOptions, type VoteResult, vote } from "./vote.ts";
export { waitForTask } from "./wait-for-task.ts";
