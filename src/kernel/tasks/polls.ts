// A step that waits and runs again adds entries each time, and only the latest of them mean anything.
import type { Entry } from "../../base/protocol/entries.ts";

type PollEntry = Extract<Entry, { type: "step" | "wait" | "saved" | "wake" | "attributes" | "spent" }>;

const POLL_TYPES = new Set<Entry["type"]>(["step", "saved", "wake", "attributes", "spent"]);

/** Whether the entry is one that a poll adds. No caller is shown any of these. */
export function isPollEntry(entry: Entry): entry is PollEntry {
  if (entry.large) return false;
  if (entry.type === "wait") return !entry.error && !entry.shortfall;
  return POLL_TYPES.has(entry.type);
}

/** Fewer entries that leave a journal in the same state. */
export function foldPolls(entries: PollEntry[]): PollEntry[] {
  const dropped = new Set<PollEntry>();
  for (const own of Map.groupBy(entries, ({ step }) => step).values()) {
    const ofType = <Type extends PollEntry["type"]>(type: Type) =>
      own.filter((entry): entry is Extract<PollEntry, { type: Type }> => entry.type === type);
    const keepLast = <Kept extends PollEntry>(
      all: Kept[],
      merge: (last: Kept, earlier: Kept) => void = () => {},
    ) => {
      const last = all.at(-1);
      for (const earlier of all.slice(0, -1).reverse()) {
        if (last) merge(last, earlier);
        dropped.add(earlier);
      }
    };
    keepLast(ofType("saved"));
    keepLast(ofType("wake"), (last, earlier) => Object.assign(last, { value: last.value ?? earlier.value }));
    keepLast(ofType("attributes"), (last, earlier) =>
      Object.assign(last, { attributes: { ...earlier.attributes, ...last.attributes } }),
    );
    keepLast(ofType("spent"), (last, earlier) =>
      Object.assign(last, {
        tokens: last.tokens + earlier.tokens,
        reserved: last.reserved && earlier.reserved,
      }),
    );
    // A wait and the start that ended it go together, or two starts in a row would read as a crash.
    const marks = own.filter(({ type }) => type === "step" || type === "wait");
    const firstStart = marks.findIndex(({ type }) => type === "step");
    const ended = marks.flatMap((wait, at) => {
      const start = marks[at + 1];
      return at > firstStart && wait.type === "wait" && start?.type === "step"
        ? [[wait, start] as const]
        : [];
    });
    keepLast(
      ended.map(([wait]) => wait),
      (last, earlier) => Object.assign(last, { timeMs: last.timeMs + earlier.timeMs }),
    );
    for (const [, start] of ended.slice(0, -1)) dropped.add(start);
  }
  return entries.filter((entry) => !dropped.has(entry));
}
