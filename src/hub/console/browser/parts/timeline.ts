import type { Span, Trace } from "../../../../base/protocol/spans.ts";

/** All waits for a person together take at most this share of the work's own time. */
const WAITING_SHARE = 0.25;

/** The stretches in which a task was paused for an answer. */
export function pausesOf(span: Span, now: number): [from: number, to: number][] {
  const changes = span.events.filter(({ name }) => name === "state");
  return changes.flatMap(({ at, attributes }, index) =>
    String(attributes.state).endsWith("-required") ? [[at, changes[index + 1]?.at ?? now]] : [],
  );
}

/** Places times on the waterfall. An hour's wait for approval would squeeze all the work into one pixel. */
export function timelineOf({ root, readAt }: Trace) {
  const end = root.end ?? readAt;
  const pauses = pausesOf(root, end);
  const pausedBy = (time: number) =>
    pauses.reduce((sum, [from, to]) => sum + Math.max(0, Math.min(time, to) - from), 0);
  const paused = pausedBy(end);
  const working = Math.max(1, end - root.start - paused);
  const shown = Math.min(paused, working * WAITING_SHARE);
  const cut = paused > 0 ? 1 - shown / paused : 0;
  const percent = (time: number) =>
    Math.min(100, Math.max(0, ((time - root.start - pausedBy(time) * cut) / (working + shown)) * 100));
  return {
    shortened: cut > 0,
    place: (from: number, to = end) => ({
      left: `${percent(from).toFixed(1)}%`,
      width: `${(percent(to) - percent(from)).toFixed(1)}%`,
    }),
  };
}

export type Timeline = ReturnType<typeof timelineOf>;
