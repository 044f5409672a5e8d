import { A2aClient } from "../a2a.ts";
import { startProbe, toolServer } from "../fleets.ts";
import { toolCaller, VERSIONS } from "../mcp.ts";
import { throughputs } from "../measure.ts";
import type { Group } from "../results.ts";

export const mcp: Group = async function* ({ size }) {
  await using fleet = await startProbe([toolServer(5)]);
  const [hub, key] = [fleet.urlOf("hub"), fleet.keys.alice];
  const a2a = new A2aClient(`${hub}/agents/probe`, key);

  for (const version of VERSIONS) {
    const agents = toolCaller(`${hub}/mcp`, key, version);
    const rate = await throughputs(size(400, 32), {
      mcp: () => agents("probe", { message: "hello" }, "hello"),
      a2a: () => a2a.send(),
    });
    yield {
      name: `An agent as a tool, 32 clients, ${version}`,
      value: rate.mcp,
      unit: "/s",
      beside: ["A2A via hub", rate.a2a],
    };
  }

  const adding = (url: string) => () => toolCaller(url, key, VERSIONS[0])("add4", { a: 2, b: 3 }, "5");
  const rate = await throughputs(size(600, 32), {
    hub: adding(`${hub}/tools/tools5/mcp`),
    direct: adding(`${fleet.urlOf("tools5")}/mcp`),
  });
  yield {
    name: "Tool calls through the hub, 32 clients",
    value: rate.hub,
    unit: "/s",
    beside: ["direct", rate.direct],
  };
};
