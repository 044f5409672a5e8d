// Starts the whole fleet on storage of its own, with no model, and plays the examples.
import { globSync } from "node:fs";
import { startFleet } from "flotilla/testing";
import { playDesk } from "./desk.ts";
import { Stage } from "./stage.ts";

const fleet = await startFleet({ workers: ["wrangler.toml", ...globSync("workers/*/wrangler.toml")] });
try {
  const stage = new Stage(fleet);
  await playDesk(stage);
} catch (error) {
  console.error(fleet.logs.join("\n"));
  throw error;
} finally {
  await fleet.stop();
}
