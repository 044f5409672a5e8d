import assert from "node:assert/strict";
import { textOf } from "flotilla/testing";
import { COMPLETED, tokens } from "../a2a.ts";
import { client, startProbe } from "../fleets.ts";
import { latencies } from "../measure.ts";
import { overhead } from "../overhead.ts";
import { type Group, goals } from "../results.ts";

export const delegation: Group = async function* ({ size }) {
  await using fleet = await startProbe();
  const probe = client(fleet, "probe");
  yield* overhead(
    { size },
    ["One delegation", () => probe.send("relay hello", "hello"), 2000],
    ["plain send", () => probe.send(), 6000],
    3,
  );

  const expected = tokens(2000);
  const long = await latencies(size(9, 1), {
    relay: () => probe.send("relay stream 2000", expected),
    send: () => probe.send("stream 2000", expected),
  });
  yield {
    name: "Delegation to a child of 2000 chunks",
    value: long.relay,
    unit: "ms",
    beside: ["plain send", long.send],
  };

  const { fan } = await latencies(size(5, 1), {
    async fan() {
      const task = await probe.start("fan 20 sleep 1000");
      assert.equal(task.status.state, COMPLETED);
      assert.equal(textOf(task).match(/woke/g)?.length, 20);
    },
  });
  yield { name: "20 children of 1 s each", value: fan, unit: "ms", goal: goals.atMost(1300) };
};
