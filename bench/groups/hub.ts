import { A2aClient, tokens } from "../a2a.ts";
import { client, startProbe } from "../fleets.ts";
import { alternate } from "../measure.ts";
import { overhead } from "../overhead.ts";
import type { Group } from "../results.ts";

export const hub: Group = async function* ({ size }) {
  await using fleet = await startProbe();
  const direct = client(fleet, "probe");
  const viaHub = new A2aClient(`${fleet.urlOf("hub")}/agents/probe`, fleet.keys.alice);
  yield* overhead(
    { size },
    ["Send through the hub", () => viaHub.send(), 6000],
    ["direct", () => direct.send()],
    1.25,
  );

  const expected = tokens(2000);
  const streaming = (agent: A2aClient) => async () => (await agent.stream("stream 2000", expected)).tookMs;
  const long = await alternate(size(15, 1), { hub: streaming(viaHub), direct: streaming(direct) });
  yield {
    name: "Stream of 2000 chunks through the hub",
    value: long.hub,
    unit: "ms",
    beside: ["direct", long.direct],
  };
};
