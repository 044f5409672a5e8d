export { dataOf, RpcError, type TestClient, textOf } from "./client.ts";
export { type FleetOptions, startFleet, type TestFleet } from "./fleet.ts";
export {
  type ScriptedModel,
  type ScriptedReply,
  type ScriptedRequest,
  scriptedModel,
} from "./scripted-model.ts";
export type { StandIn } from "./stand-in.ts";
export type { WorkerDescription } from "./workers.ts";
