// The shape of the table of operations.
import type { WireAnswer } from "../../base/fleet/wire.ts";
import type { CallContext, Operations, StreamOperations } from "../../base/protocol/operations.ts";
import type { Router, ShardOperations } from "./router.ts";
import type { Shard } from "./shard.ts";

type Public = Operations & { [Name in keyof StreamOperations]: [StreamOperations[Name], never] };
type Awaitable<T> = T | Promise<T>;
/** An operation whose result is empty may return nothing. */
// biome-ignore lint/suspicious/noConfusingVoidType: that is what a method without a result gives.
type OrVoid<T> = Record<string, never> extends T ? T | void : T;

export interface Routed<Params, Result> {
  /** Without one, it goes unchanged to the shard of the task that it names. */
  route?(router: Router, params: Params): Promise<Result | WireAnswer>;
}

export interface Performed<Params, Result> {
  run(shard: Shard, params: Params, context: CallContext): Awaitable<OrVoid<Result>>;
  /** What a shard that holds no task answers, storing nothing. Without it, the task is not found. */
  blank?: Result;
  /** It may put the first task into a shard. */
  creates?: true;
  /** The fleet asks it on its own account, so it does not count towards the caller's rate. */
  upkeep?: true;
}

export type Table = { [Name in keyof Public]: Routed<Public[Name][0], Public[Name][1]> } & {
  [Name in keyof ShardOperations]: Performed<ShardOperations[Name][0], ShardOperations[Name][1]>;
};

export const sum = <Key extends string>(all: Partial<Record<Key, number>>[], key: Key) =>
  all.reduce((total, each) => total + (each[key] ?? 0), 0);
