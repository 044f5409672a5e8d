import { type A2aClient, tokens } from "../a2a.ts";
import { BASELINE, client, start, startProbe } from "../fleets.ts";
import { alternate, throughputs } from "../measure.ts";
import { type Group, goals } from "../results.ts";

const TIMES_FASTER: Record<number, number> = { 500: 20, 2000: 100 };

function streaming(
  agent: A2aClient,
  chunks: number,
  via: "stream" | "streamRest" | "streamLegacy" = "stream",
) {
  const expected = tokens(chunks);
  return async () => (await agent[via](`stream ${chunks}`, expected)).tookMs;
}

export const streams: Group = async function* ({ size }) {
  await using fleet = await startProbe();
  await using official = await start([BASELINE]);
  const [probe, baseline] = [client(fleet, "probe"), client(official, "baseline")];

  const rate = await throughputs(size(300, 32), {
    probe: streaming(probe, 10),
    baseline: streaming(baseline, 10),
  });
  yield {
    name: "Streams of 10 chunks, 32 clients",
    value: rate.probe,
    unit: "/s",
    beside: ["baseline", rate.baseline],
  };

  for (const chunks of size([10, 100, 500, 2000], [10, 500])) {
    const rounds = size(chunks < 500 ? 25 : chunks < 2000 ? 7 : 3, 1);
    const ms = await alternate(rounds, {
      probe: streaming(probe, chunks),
      baseline: streaming(baseline, chunks),
    });
    const times = TIMES_FASTER[chunks];
    const goal = times ? goals.timesFaster(times) : undefined;
    yield {
      name: `Stream of ${chunks} chunks`,
      value: ms.probe,
      unit: "ms",
      beside: ["baseline", ms.baseline],
      goal,
    };
  }

  // The baseline's cost grows with the square of the chunks, so it would take minutes here.
  const chunks = size(20_000, 2000);
  const ms = await alternate(size(9, 1), {
    long: streaming(probe, chunks),
    "JSON-RPC": streaming(probe, chunks / 10),
    REST: streaming(probe, chunks / 10, "streamRest"),
    "0.3": streaming(probe, chunks / 10, "streamLegacy"),
  });
  yield {
    name: `Stream of ${chunks} chunks`,
    value: ms.long,
    unit: "ms",
    beside: [`${chunks / 10} chunks`, ms["JSON-RPC"]],
    goal: goals.ratioAtMost(12),
  };
  for (const side of ["REST", "0.3"] as const) {
    const name = `Stream of ${chunks / 10} chunks, ${side}`;
    yield { name, value: ms[side], unit: "ms", beside: ["JSON-RPC", ms["JSON-RPC"]] };
  }
};
