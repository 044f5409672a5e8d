import { at, start, toolServer } from "../fleets.ts";
import { toolCaller, VERSIONS } from "../mcp.ts";
import { throughputs } from "../measure.ts";
import { type Group, goals } from "../results.ts";

export const tools: Group = async function* ({ size }) {
  await using fleet = await start([toolServer(5), toolServer(200)]);
  await using official = await start([{ name: "bare", kind: "tools", main: at("workers/bare-tools.ts") }]);

  for (const version of VERSIONS) {
    const adding = (url: string) => {
      const call = toolCaller(`${url}/mcp`, fleet.keys.alice, version);
      return () => call("add4", { a: 2, b: 3 }, "5");
    };
    const rate = await throughputs(size(600, 32), {
      few: adding(fleet.urlOf("tools5")),
      many: adding(fleet.urlOf("tools200")),
      bare: adding(official.urlOf("bare")),
    });
    const name = (count: number) => `Tool calls, 32 clients, ${count} tools, ${version}`;
    yield {
      name: name(5),
      value: rate.few,
      unit: "/s",
      beside: ["bare handler", rate.bare],
      goal: goals.ratioAtLeast(0.9),
    };
    // "No slower", within what two runs of the same code differ by.
    yield {
      name: name(200),
      value: rate.many,
      unit: "/s",
      beside: ["5 tools", rate.few],
      goal: goals.ratioAtLeast(0.95),
    };
  }
};
