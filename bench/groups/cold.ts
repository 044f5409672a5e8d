import { gzipSync } from "node:zlib";
import { transformSync } from "esbuild";
import type { TestFleet } from "flotilla/testing";
import { at, BASELINE, client, PROBE, start } from "../fleets.ts";
import { http } from "../http.ts";
import { alternate, timeMs } from "../measure.ts";
import { type Group, goals } from "../results.ts";

function restarting(fleet: TestFleet, firstCall: () => Promise<unknown>) {
  return async () => {
    await fleet.kill();
    return timeMs(() => fleet.restart().then(firstCall));
  };
}

/**
 * workerd evaluates a Worker's code before it opens its port, so the clock starts with the process.
 * What the process takes without the Worker is measured too, and taken off both sides.
 */
export const cold: Group = async function* ({ size }) {
  await using fleet = await start([{ ...PROBE, agents: [] }]);
  await using official = await start([BASELINE]);
  await using floor = await start([{ name: "floor", main: at("workers/floor.ts") }]);

  const ms = await alternate(size(21, 1), {
    probe: restarting(fleet, () => client(fleet, "probe").send()),
    baseline: restarting(official, () => client(official, "baseline").send()),
    floor: restarting(floor, () => http(floor.urlOf("floor"), {})),
  });
  yield {
    name: "Cold start to first answer",
    value: ms.probe - ms.floor,
    unit: "ms",
    beside: ["baseline", ms.baseline - ms.floor],
    goal: goals.timesFaster(2),
  };
  yield {
    name: "The same, with workerd's own start",
    value: ms.probe,
    unit: "ms",
    beside: ["baseline", ms.baseline],
  };

  for (const minify of [false, true]) {
    const kilobytes = (code = "") =>
      gzipSync(minify ? transformSync(code, { minify }).code : code).length / 1024;
    yield {
      name: minify ? "Bundle, minified and gzipped" : "Bundle as deployed, gzipped",
      value: kilobytes(fleet.bundles.probe),
      unit: "KB",
      beside: ["baseline", kilobytes(official.bundles.baseline)],
      goal: goals.ratioAtMost(1 / 3),
    };
  }
};
