// Starts the whole fleet on storage of its own, with no model, and plays the examples.
import { startFleet } from "flotilla/testing";
import { playBrief } from "./brief.ts";
import { playDesk } from "./desk.ts";
import { Stage } from "./stage.ts";

const fleet = await startFleet();
try {
  const stage = new Stage(fleet);
  await playDesk(stage);
  await playBrief(stage);
} catch (error) {
  console.error(fleet.logs.join("\n"));
  throw error;
} finally {
  await fleet.stop();
}
