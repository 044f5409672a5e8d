import assert from "node:assert/strict";
import type { A2aClient } from "../a2a.ts";
import { customer, order, startAssistant } from "../assistant.ts";
import { at, client, toolServer } from "../fleets.ts";
import { latencies, median, repeat, throughputs, timeMs } from "../measure.ts";
import { type Group, goals } from "../results.ts";

/** An agent's calls to MCP servers. */
export const calls: Group = async function* ({ size }) {
  const slow = { name: "slow", kind: "tools", main: at("workers/slow-tools.ts") } as const;
  await using fleet = await startAssistant({ servers: [toolServer(5), toolServer(200), slow] });
  const agent = client(fleet, "assistant");
  const add = async (caller: A2aClient, server: string) =>
    assert.equal(await order(caller, { do: "call", server, tool: "add4", input: { a: 2, b: 3 } }), "5");

  const rate = await throughputs(size(200, 32), {
    call: () => add(agent, "tools5"),
    step: () => order(agent, { do: "step" }),
  });
  yield {
    name: "Tasks with one MCP call, 32 clients",
    value: rate.call,
    unit: "/s",
    beside: ["empty step", rate.step],
  };

  let customers = 0;
  const first = await latencies(size(30, 2), {
    many: () => add(customer(fleet, customers++), "tools200"),
    few: () => add(customer(fleet, customers++), "tools5"),
  });
  yield {
    name: "A new customer's first call, 200 tools",
    value: first.many,
    unit: "ms",
    beside: ["5 tools", first.few],
    goal: goals.ratioAtMost(1.25),
  };

  // Ten times as many as may be in flight.
  const waits: number[] = [];
  await repeat(size(800, 160), 160, async () => {
    waits.push(
      await timeMs(() => order(agent, { do: "call", server: "slow", tool: "wait", input: { ms: 50 } })),
    );
  });
  yield {
    name: "The slowest call of a 50 ms tool, 160 clients",
    value: Math.max(...waits),
    unit: "ms",
    beside: ["median", median(waits)],
    goal: goals.ratioAtMost(2),
  };
};
