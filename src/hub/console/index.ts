export { traces } from "./traces.ts";
export { webConsole } from "./web.ts";
