export { logEvent } from "./log.ts";
export { exportTask } from "./otlp.ts";
export { spansOf } from "./spans.ts";
export type { Span } from "./types.ts";
