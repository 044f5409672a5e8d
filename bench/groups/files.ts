import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import type { Task } from "flotilla";
import { type A2aClient, COMPLETED, message } from "../a2a.ts";
import { BASELINE, client, start, startProbe } from "../fleets.ts";
import { resultOf } from "../http.ts";
import { alternate } from "../measure.ts";
import type { Group } from "../results.ts";

/** Echoes a file of random bytes, and reads the last such task again. */
function transfers(agent: A2aClient, bytes: number) {
  const raw = randomBytes(bytes).toString("base64");
  let id = "";
  const check = (task: Task) => {
    assert.equal(task.status.state, COMPLETED);
    assert(task.artifacts?.[0]?.parts[0]?.raw === raw, "The file came back changed.");
    id = task.id;
  };
  return {
    async send() {
      const parts = [{ raw, filename: "random.bin", mediaType: "application/octet-stream" }];
      const reply = await agent.post("SendMessage", {
        message: message(parts),
        configuration: { historyLength: 0 },
      });
      check(resultOf<{ task: Task }>(reply.text).task);
      return reply.tookMs;
    },
    async get() {
      const reply = await agent.post("GetTask", { id, historyLength: 0 });
      check(resultOf(reply.text));
      return reply.tookMs;
    },
  };
}

export const files: Group = async function* ({ size }) {
  await using fleet = await startProbe();
  await using official = await start([BASELINE]);
  const [probe, baseline] = [client(fleet, "probe"), client(official, "baseline")];

  // The baseline keeps the message and its echo in one row, so this is about all that it can take in production.
  const [ours, theirs] = [transfers(probe, 500_000), transfers(baseline, 500_000)];
  const ms = await alternate(size(15, 1), { probe: ours.send, baseline: theirs.send });
  yield { name: "Echo of a 0.5 MB file", value: ms.probe, unit: "ms", beside: ["baseline", ms.baseline] };

  const [large, small] = [transfers(probe, 10 * 2 ** 20), transfers(probe, 2 ** 20)];
  for (const [name, operation] of [
    ["Echo of", "send"],
    ["GetTask with", "get"],
  ] as const) {
    const ms = await alternate(size(5, 1), { large: large[operation], small: small[operation] });
    yield { name: `${name} a 10 MB file`, value: ms.large, unit: "ms", beside: ["1 MB", ms.small] };
  }
};
