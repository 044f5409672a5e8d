export type { HubFeature } from "./feature.ts";
