export { dataOf, RpcError, type TestClient, textOf } from "./client.ts";
export { type FleetOptions, startFleet, type TestFleet } from "./fleet.ts";
export type { WorkerDescription } from "./workers.ts";
