export { type DefinedAgent, defineAgent } from "./agent/worker/define-agent.ts";
export type { AgentDefinition } from "./agent/worker/definition.ts";
export type { AgentFeature } from "./agent/worker/feature.ts";
export type { Env } from "./base/core/env.ts";
export type { ErrorCode } from "./base/core/error-codes.ts";
export { type Failure, FlotillaError } from "./base/core/errors.ts";
export type { Schema } from "./base/core/schema.ts";
export { type FetchLimits, guardedFetch } from "./base/net/guard.ts";
export { type Access, type Caller, hasRole, isEndUser } from "./base/protocol/caller.ts";
export { Content, type FileContent, file, parts, type Sendable } from "./base/protocol/content.ts";
export type { Attributes } from "./base/protocol/entries.ts";
export type { Question, Usage } from "./base/protocol/metadata.ts";
export type { AgentClient, AgentDescription, CallContext } from "./base/protocol/operations.ts";
export type {
  AgentExtension,
  AgentSkill,
  Artifact,
  Message,
  Metadata,
  Part,
  StreamResponse,
  Task,
  TaskState,
  TaskStatus,
} from "./base/protocol/types.ts";
export type { DataOf, Stored } from "./base/protocol/values.ts";
export type { PayerLimits } from "./kernel/ledger/payers.ts";
export type { AgentData, AgentInput, AgentName, Contract } from "./kernel/run/names.ts";
export type { Peer } from "./kernel/run/peer.ts";
export type {
  Answer,
  ApproveOptions,
  ArtifactOptions,
  AskOptions,
  Child,
  Children,
  ChildStatus,
  Deciders,
  Decision,
  DelegateOptions,
  FollowOptions,
  Reply,
  Step,
  StepOptions,
  TaskContext,
  TokenMeter,
  Turn,
} from "./kernel/run/types.ts";
export { type Arguments, type Tool, type ToolEnvironment, tool } from "./protocols/mcp/tool.ts";
