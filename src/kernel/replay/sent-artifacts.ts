// Which of the artifacts that a replay sends outside steps have been sent before. The code may have changed,
// so they are not counted but compared: by content, failing that by name and place, and then by name alone.
import { digest } from "../../base/core/hash.ts";
import type { Artifact } from "../../base/protocol/types.ts";

export interface Sending {
  /** Without an id of its own, it is given the next number. */
  artifact: Omit<Artifact, "artifactId"> & { artifactId?: string };
  /** How many results `run` had been given. */
  after: number;
}

const chosenId = ({ artifact: { artifactId = "" } }: Sending) =>
  /^(artifact-\d+)?$/.test(artifactId) ? undefined : artifactId;
const placeOf = (sending: Sending) =>
  JSON.stringify([chosenId(sending), sending.artifact.name, sending.after]);
/** A new version under a chosen id is always sent, since it replaces the old one. */
const nameOf = (sending: Sending) => (chosenId(sending) === undefined && sending.artifact.name) || sending;
const contentOf = (sending: Sending) =>
  digest(JSON.stringify([chosenId(sending), sending.artifact.name, sending.artifact.parts]));

/** Gives those of `replayed` that are new, and those of `logged` that nothing has matched. */
export function reconcile<Logged extends Sending>(
  replayed: Sending[],
  logged: Logged[],
): { fresh: Sending[]; unmatched: Logged[] } {
  let fresh = replayed;
  let unmatched = logged;
  for (const keyOf of [contentOf, placeOf, nameOf]) {
    if (fresh.length === 0 || unmatched.length === 0) break;
    const candidates = Map.groupBy<unknown, Logged>(unmatched, keyOf);
    fresh = fresh.filter((sending) => !candidates.get(keyOf(sending))?.shift());
    unmatched = [...candidates.values()].flat();
  }
  // A new version of an artifact must not replace a later one that has been sent.
  const isOutdated = (sending: Sending) =>
    chosenId(sending) !== undefined &&
    replayed
      .slice(replayed.indexOf(sending))
      .some((later) => chosenId(later) === chosenId(sending) && !fresh.includes(later));
  return { fresh: fresh.filter((sending) => !isOutdated(sending)), unmatched };
}
