import { maskFor } from "./mask.ts";

/** Writes one line of JSON, masked. Give `traceId` among the fields wherever there is a task. */
export function logEvent(
  level: "debug" | "info" | "warn" | "error",
  event: string,
  fields: Record<string, unknown> = {},
): void {
  const mask = maskFor(process.env);
  const head = { time: new Date().toISOString(), level, event };
  // `head` comes twice: first for the order of the keys, last so that no field replaces one of them.
  console[level](JSON.stringify(Object.assign({ ...head }, mask.value(fields), head)));
}
