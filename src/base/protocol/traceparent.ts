import { digest } from "../core/hash.ts";

const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}/;

/** W3C Trace Context §3.2: a malformed header is ignored, and a new trace starts. */
export function parseTraceparent(header: string | undefined): { traceId?: string; parentSpanId?: string } {
  const match = header ? TRACEPARENT.exec(header) : null;
  return { traceId: match?.[1], parentSpanId: match?.[2] };
}

export function formatTraceparent(traceId: string, spanId: string): string {
  return `00-${traceId}-${spanId}-01`;
}

/** Derived, so that a step has one span however often it is replayed. */
export function spanIdOf(task: { spanId: string }, step: string): string {
  return digest(`${task.spanId} ${step}`, 16);
}
