export { remoteAgent } from "./agent.ts";
export { remoteCallbacks } from "./callback.ts";
export type { RemoteOptions, RemoteUrl } from "./options.ts";
