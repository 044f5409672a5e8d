import { A2aClient, tokens } from "../a2a.ts";
import { client, startProbe } from "../fleets.ts";
import { alternate, latencies, throughputs } from "../measure.ts";
import { type Group, goals } from "../results.ts";

export const hub: Group = async function* ({ size }) {
  await using fleet = await startProbe();
  const direct = client(fleet, "probe");
  const viaHub = new A2aClient(`${fleet.urlOf("hub")}/agents/probe`, fleet.keys.alice);
  const sides = { hub: () => viaHub.send(), direct: () => direct.send() };
  const goal = goals.ratioAtMost(1.25);

  const rate = await throughputs(size(2000, 64), sides);
  yield {
    name: "Send through the hub, 32 clients, time per task",
    value: 1000 / rate.hub,
    unit: "ms",
    beside: ["direct", 1000 / rate.direct],
    goal,
  };

  const ms = await latencies(size(300, 10), sides);
  yield {
    name: "Send through the hub, one client",
    value: ms.hub,
    unit: "ms",
    beside: ["direct", ms.direct],
    goal,
  };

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
