export type { HubApp, HubFeature } from "../../base/fleet/hub-feature.ts";
export { defineHub, type HubDefinition } from "./define-hub.ts";
