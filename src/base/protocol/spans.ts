import type { TaskState } from "./types.ts";

export type SpanAttributes = Record<string, string | number | boolean | string[]>;

export interface SpanEvent {
  name: string;
  at: number;
  attributes: SpanAttributes;
}

/** A task, or one step of a task. Times are in milliseconds since the epoch. */
export interface Span {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  agent: string;
  taskId: string;
  /** `task`, or the kind of the step. */
  kind: string;
  name: string;
  start: number;
  /** Absent while it is `running` or `waiting`. */
  end?: number;
  /** `stopped`: the task was canceled, or ended before this step did. */
  status: "running" | "waiting" | "ok" | "error" | "stopped";
  /** Of a task. */
  state?: TaskState;
  error?: { code: string; message: string };
  /** Spent by this step itself. */
  tokens?: number;
  /** The tasks of other agents that this step started or follows. */
  links?: { agent: string; taskId: string }[];
  attributes: SpanAttributes;
  events: SpanEvent[];
}

export interface SpanNode extends Span {
  children: SpanNode[];
}

/** What `/traces/<agent>/<taskId>` answers. */
export interface Trace {
  traceId: string;
  /** The server's clock, against which open spans are measured. */
  readAt: number;
  totals: { spans: number; tasks: number; tokens: number; errors: number };
  /** Tasks of the fleet that belong in the tree and are not in it. */
  missing: { agent: string; taskId: string; reason: "limit" | "unavailable" }[];
  root: SpanNode;
}
