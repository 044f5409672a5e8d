import { once } from "node:events";
import { BASELINE, start, startProbe } from "./fleets.ts";

/** Serves both sides for a load tool of your own, until the process is told to stop. */
export async function serve(port: number): Promise<void> {
  const { API_KEYS } = process.env;
  await using fleet = await startProbe([], {
    ports: { probe: port },
    settings: API_KEYS ? { API_KEYS } : {},
  });
  await using official = await start([BASELINE], { ports: { baseline: port + 1 } });
  console.log(
    `probe     ${fleet.urlOf("probe")}  ${API_KEYS ? "with the keys in API_KEYS" : `key ${fleet.keys.alice}`}`,
  );
  console.log(`baseline  ${official.urlOf("baseline")}  no key needed`);
  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
}
