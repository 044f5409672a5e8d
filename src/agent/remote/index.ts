export { remoteAgent } from "./agent.ts";
export { remoteCallbacks } from "./callback.ts";
export type { RemoteOptions } from "./options.ts";
