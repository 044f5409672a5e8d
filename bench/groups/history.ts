import assert from "node:assert/strict";
import { customer, order, startAssistant } from "../assistant.ts";
import { client } from "../fleets.ts";
import { http } from "../http.ts";
import { latencies, repeat } from "../measure.ts";
import { type Group, goals } from "../results.ts";

/** What a long conversation and a full memory cost. */
export const history: Group = async function* ({ size }) {
  await using fleet = await startAssistant();
  const agent = client(fleet, "assistant");
  const chat = `${fleet.urlOf("hub")}/agents/assistant/chat`;
  const turns = { long: size(1000, 20), short: size(100, 2) };
  const talk = (id: string) => order(agent, { do: "talk" }, id);
  for (const [id, count] of Object.entries(turns)) await repeat(count, 1, () => talk(id));

  const read = async (path: string) =>
    assert.match((await http(`${chat}/${path}`, agent.headers)).text, /An answer of a usual length/);
  const uses: Record<string, (id: string) => Promise<unknown>> = {
    "A chat's history": read,
    "Resuming a chat": (id) => read(`${id}/stream`),
    "The next turn": talk,
  };
  for (const [name, use] of Object.entries(uses)) {
    const ms = await latencies(size(30, 2), { long: () => use("long"), short: () => use("short") });
    yield {
      name: `${name} at ${turns.long} turns`,
      value: ms.long,
      unit: "ms",
      beside: [`at ${turns.short}`, ms.short],
      goal: goals.ratioAtMost(1.5),
    };
  }

  const facts = { many: size(1000, 20), few: size(100, 2) };
  const fact = (index: number) =>
    `The parcel p${index} is to be left with the neighbour if nobody opens the door.`;
  for (const [name, length] of Object.entries(facts))
    await order(customer(fleet, name), {
      do: "remember",
      facts: Array.from({ length }, (_, index) => fact(index)),
    });
  const recall = (name: string) => async () =>
    assert.equal(await order(customer(fleet, name), { do: "recall", query: "Where is p1?" }), fact(1));
  const ms = await latencies(size(30, 2), { many: recall("many"), few: recall("few") });
  yield {
    name: `A task that recalls from ${facts.many} facts`,
    value: ms.many,
    unit: "ms",
    beside: [`from ${facts.few}`, ms.few],
  };
};
