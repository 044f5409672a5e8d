export { exportTask } from "./otlp.ts";
export { spansOf } from "./spans.ts";
