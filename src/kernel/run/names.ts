// Gives the names of agents and tool servers their types, from the declarations that `flotilla types` writes.
import type { Content, Sendable } from "../../base/protocol/content.ts";

declare global {
  namespace Flotilla {
    /** By name, each agent's `Fleet` export, or a `Contract` written by hand. */
    interface Agents {}
    /** Agents of which only the name is known. */
    interface UntypedAgents {}
    /** By name, each tool server's `Fleet` export. */
    interface ToolServers {}
  }
}

/** What an agent or a tool is sent, and the `data` of its answer. The property exists only for the compiler. */
export interface Contract<Input = unknown, Data = unknown> {
  readonly "~contract"?: { input: Input; data: Data };
}

/** Any string, in a project that has no declarations. */
export type OrAnyName<Names> = [Names] extends [never] ? string : Names & string;

/** Whether `Name` stands for many strings, as `string` and a template with a hole do. */
export type IsPattern<Name extends string> = Record<never, never> extends Record<Name, true> ? true : false;

export type AgentName = OrAnyName<keyof Flotilla.Agents | keyof Flotilla.UntypedAgents>;

/**
 * A literal `Name` must be one of `Names`; one that is worked out at run time is checked at run time. A caller
 * who states the type of the data, as in `delegate<Order>(...)`, leaves `Name` at its default, `never`.
 */
export type Known<Name extends string, Names> = [Name] extends [never]
  ? string
  : Name extends Names
    ? Name
    : IsPattern<Name> extends true
      ? Name
      : Names;

/** For one of several names in a call: in a list with functions, the compiler infers `Name` from only some. */
export type KnownAgent<Name extends string> = Known<Name, AgentName> | AgentName;

/** One side of the contract of the entry `Name` in `Table`, or `unknown` if there is none. */
export type Lookup<Table, Name, Side extends "input" | "data"> = Name extends keyof Table
  ? Table[Name] extends Contract<infer Input, infer Data>
    ? { input: Input; data: Data }[Side]
    : unknown
  : unknown;

/** What the entry `Name` must be sent, or `Otherwise` if that is not known. */
export type InputFor<Table, Name, Otherwise> = [Name] extends [never]
  ? Otherwise
  : unknown extends Lookup<Table, Name, "input">
    ? Otherwise
    : Lookup<Table, Name, "input">;

/** `Content` is always allowed, since its parts are known only at run time. */
export type AgentInput<Name> = InputFor<Flotilla.Agents, Name, Sendable> | Content;
export type AgentData<Name> = Lookup<Flotilla.Agents, Name, "data">;
