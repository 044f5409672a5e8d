export { defineHub, type HubDefinition } from "./define-hub.ts";
export type { HubFeature } from "./feature.ts";
