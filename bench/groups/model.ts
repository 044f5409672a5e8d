import assert from "node:assert/strict";
import { scriptedModel } from "flotilla/testing";
import { at, client, start } from "../fleets.ts";
import { http, type Reply } from "../http.ts";
import { alternate, median } from "../measure.ts";
import { type Group, goals } from "../results.ts";

const ANSWER = "Anchors are aweigh.";

function firstTokenMs({ pieces }: Reply): number {
  const first = pieces.find(({ bytes }) => bytes.includes(ANSWER.slice(0, 3)));
  assert(first, "No piece of the answer holds its first token.");
  return first.afterMs;
}

export const model: Group = async function* ({ size }) {
  const mock = await scriptedModel();
  await using _closing = { [Symbol.asyncDispose]: () => mock.close() };
  const settings = mock.vars;
  await using fleet = await start([{ name: "thinker", main: at("workers/thinker.ts") }], { settings });
  await using plain = await start([{ name: "bare", kind: "tools", main: at("workers/bare-model.ts") }], {
    settings,
  });
  const thinker = client(fleet, "thinker");
  const ours = (contextId?: string) => thinker.stream("hello", ANSWER, { contextId });
  const bare = async () => {
    const reply = await http(plain.urlOf("bare"), {}, { prompt: "hello" });
    assert.equal(reply.text, ANSWER);
    return reply;
  };

  mock.respond(() => ANSWER);
  const first = await alternate(size(100, 5), {
    ours: async () => firstTokenMs(await ours()),
    bare: async () => firstTokenMs(await bare()),
  });
  yield {
    name: "First token",
    value: first.ours,
    unit: "ms",
    beside: ["bare streamText", first.bare],
    goal: goals.moreByAtMost(10),
  };

  const turns = size(200, 20);
  const [early, late] = [`turns 1 to ${turns / 10}`, `turns ${turns - turns / 10 + 1} to ${turns}`];
  const ends = (values: number[]) => ({
    early: values.slice(0, turns / 10),
    late: values.slice(-turns / 10),
  });

  /** The time from each of the model's requests to the next, in a loop of tool calls. */
  async function turnTimes(run: () => Promise<Reply>): Promise<number[]> {
    const askedAt: number[] = [];
    mock.script();
    mock.respond(({ messages }) => {
      const n = askedAt.push(performance.now());
      if (n > 1 && messages.at(-1)?.text !== String((n - 1) * 2)) return "The tool's result was wrong.";
      return n > turns ? ANSWER : { toolCalls: [{ name: "double", input: { n } }] };
    });
    await run();
    return askedAt.slice(1).map((time, index) => time - (askedAt[index] ?? 0));
  }

  // Both sides send the whole history each turn, so what is ours is the difference between them.
  const own = { early: [] as number[], late: [] as number[] };
  for (let round = -1; round < size(3, 1); round++) {
    const [loop, alone] = [ends(await turnTimes(ours)), ends(await turnTimes(bare))];
    if (round < 0) continue;
    for (const end of ["early", "late"] as const) own[end].push(median(loop[end]) - median(alone[end]));
  }
  yield {
    name: `Cost of a tool turn over bare streamText, ${late}`,
    value: median(own.late),
    unit: "ms",
    beside: [early, median(own.early)],
    goal: goals.moreByAtMost(1),
  };

  mock.script();
  mock.respond(() => ANSWER);
  const contextId = crypto.randomUUID();
  const waits: number[] = [];
  while (waits.length < turns) waits.push(firstTokenMs(await ours(contextId)));
  assert(Number(mock.requests.at(-1)?.messages.length) > 2, "The model was not shown the conversation.");
  const conversation = ends(waits);
  yield {
    name: `First token in one conversation, ${late}`,
    value: median(conversation.late),
    unit: "ms",
    beside: [early, median(conversation.early)],
  };
};
