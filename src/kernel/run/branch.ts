import { AsyncLocalStorage } from "node:async_hooks";
import type { Scope } from "./scope.ts";

/** Whose code is running, and in which group of steps. */
export interface Branch {
  scope: Scope;
  /** As `KernelTask.decide`. */
  decide(name: string, value: boolean): boolean;
  group?: Group;
}

export interface Group {
  /** Starts the keys of its steps. */
  key: string;
  /** Told when it begins to wait for one of its steps, and when that has its result. */
  onWait?(change: 1 | -1): void;
}

export const currentBranch = new AsyncLocalStorage<Branch>();
