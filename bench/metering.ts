import { setTimeout as sleep } from "node:timers/promises";
import type { WorkerDescription } from "flotilla/testing";
import type { A2aClient } from "./a2a.ts";
import { at, BASELINE, PROBE } from "./fleets.ts";
import { http } from "./http.ts";
import type { Reading } from "./workers/metered/meter.ts";

export const METERED_PROBE: WorkerDescription = { ...PROBE, main: at("workers/metered/probe.ts") };
export const METERED_BASELINE: WorkerDescription = { ...BASELINE, main: at("workers/metered/baseline.ts") };

export async function readMeter(agent: A2aClient): Promise<Reading> {
  return JSON.parse((await http(`${agent.url}/meter`, {})).text);
}

/** Waits out the alarms of the next minute, since they are billed to the work that set them. */
export async function settledMeter(agent: A2aClient): Promise<Reading> {
  const giveUpAt = Date.now() + 120_000;
  for (let last = await readMeter(agent); Date.now() < giveUpAt; ) {
    await sleep(250);
    const now = await readMeter(agent);
    const isStill = now.rows === last.rows && now.requests === last.requests;
    if (isStill && (now.nextAlarmInMs ?? Number.POSITIVE_INFINITY) > 60_000) return now;
    last = now;
  }
  throw new Error("The objects were still setting alarms two minutes after their last task.");
}
