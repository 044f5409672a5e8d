// A crash takes down every task in the object and does not say whose fault it was. So tasks that were cut
// off several times without getting anywhere are started one at a time, and a crash then is that one's.
import type { Failure } from "../../base/core/errors.ts";
import { MINUTE, pause, SECOND } from "../../base/core/time.ts";
import type { Journal } from "../tasks/journal.ts";
import type { TaskLog } from "../tasks/log.ts";

const CRASHES_TO_SUSPECT = 3;
/**
 * How long the object must first live without the suspect, by the crashes that it has been blamed for.
 * Otherwise a run of restarts for some other reason would count against whichever task was running alone.
 */
const CALM_MS = [0, 4 * SECOND, 12 * SECOND];
const FIRST_TRIAL_MS = 2 * SECOND;

export const CRASH_LOOP: Failure = {
  code: "crash_loop",
  message: "The task was stopped because its Durable Object crashed each time that it ran.",
  next: "It probably uses too much memory or CPU time. Make its steps smaller.",
};

export function isSuspect({ crashes }: Journal): boolean {
  return crashes >= CRASHES_TO_SUSPECT;
}

/** With the crash that has just happened. */
function soloCrashes({ crashesAlone, runsAlone }: Journal): number {
  return crashesAlone + (runsAlone ? 1 : 0);
}

export function isCrashLooping(journal: Journal): boolean {
  return soloCrashes(journal) >= CALM_MS.length;
}

export async function resumeOneByOne(
  suspects: TaskLog[],
  scheduler: { isLoaded(log: TaskLog): boolean; resume(log: TaskLog): Promise<void> },
): Promise<void> {
  // The task with the most crashes resumes last, so that the others can finish.
  suspects.sort((a, b) => soloCrashes(a.record.journal) - soloCrashes(b.record.journal));
  const began = Date.now();
  for (const log of suspects) {
    const { journal } = log.record;
    await pause(began + (CALM_MS[soloCrashes(journal)] ?? 0) - Date.now());
    if (!scheduler.isLoaded(log)) continue;
    // Each trial is longer than the last, to catch a task that takes its time to crash.
    const trialMs = Math.min(FIRST_TRIAL_MS * 2 ** (journal.crashes - CRASHES_TO_SUSPECT), 5 * MINUTE);
    log.append({ type: "resumed", alone: true });
    await scheduler.resume(log);
    const isRunningAlone = () => journal.runsAlone && scheduler.isLoaded(log);
    const end = Date.now() + trialMs;
    while (isRunningAlone() && Date.now() < end) await pause(20);
    if (!isRunningAlone()) continue;
    log.append({ type: "cleared" });
    log.commit();
  }
}
