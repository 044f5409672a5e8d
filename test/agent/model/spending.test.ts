import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { textOf } from "flotilla/testing";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { failureOf, HANG, LATER, labWorker, questionOf, startLab, stateOf, usageOf } from "../../lab/lab.ts";
import { burstCases } from "./burst-cases.ts";
import { fixture, listen } from "./support.ts";

/** A provider whose stream each test writes itself. A word is one token. */
const provider = { calls: 0, words: 0, play: undefined };
const server = await listen(async (request, response) => {
  const body = await readText(request);
  const event = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  provider.calls++;
  response.setHeader("content-type", "text/event-stream");
  await provider.play({
    body,
    response,
    delta: (delta) => event({ choices: [{ delta }] }),
    say(words) {
      provider.words += words;
      event({ choices: [{ delta: { content: "abc ".repeat(words) } }] });
    },
    finish(tokens, reason = "stop") {
      event({
        choices: [{ delta: {}, finish_reason: reason }],
        usage: { prompt_tokens: 10, completion_tokens: tokens - 10 },
      });
      response.end("data: [DONE]\n\n");
    },
  });
});
afterAll(server.close);
beforeEach(() => void Object.assign(provider, { calls: 0, words: 0 }));

const main = fixture("spender");
const agents = (crowded = 10_000, own = 5000) => [
  labWorker("plain", main, { agents: ["helper"] }),
  labWorker("helper", main),
  labWorker("small", main, { options: { budget: { tokens: own } } }),
  labWorker("daily", main, { options: { dailyBudget: { tokens: 10_000 } } }),
  labWorker("crowded", main, { options: { dailyBudget: { tokens: crowded } } }),
  labWorker("open", main, {
    options: {
      access: "public",
      dailyBudget: { tokens: 20_000 },
      strangers: { questionMs: 1500, messagesPerMinute: 20 },
    },
  }),
];
const { fleet, recorder } = await startLab(agents(), {
  settings: { MODEL: "openai-compatible/mock", MODEL_BASE_URL: `${server.url}/v1` },
});
const [plain, small, daily, crowded] = ["plain", "small", "daily", "crowded"].map((name) =>
  fleet.agent(name),
);

const answering = (tokens) => async (model) => {
  model.say(5);
  await sleep(20);
  model.finish(tokens);
};

async function endless({ say, response }) {
  while (!response.destroyed && provider.words < 200_000) {
    say(50);
    await sleep(5);
  }
}

burstCases(provider, { plain, small });

describe("a stream is counted as it comes", () => {
  test("when its caller cancels before the end", async () => {
    provider.play = ({ say }) => say(100_000);
    const task = await plain.send("chat", LATER);
    await plain.wait(task, (current) => textOf(current).length === 400_000);
    expect(usageOf(await plain.cancel(task)).tokens).toBeGreaterThanOrEqual(100_000);
  });

  test("when it is canceled before its first word, instructions included", async () => {
    provider.play = () => HANG;
    const task = await plain.send("wordy", LATER);
    await expect.poll(() => provider.calls).toBe(1);
    expect(usageOf(await plain.cancel(task)).tokens).toBeGreaterThan(1000);
  });

  test("when it breaks", async () => {
    provider.play = async (model) => {
      if (provider.calls > 1) return answering(20)(model);
      model.say(100);
      await sleep(100);
      model.response.destroy();
    };
    const task = await plain.send("chat");
    expect([textOf(task), usageOf(task).tokens > 120]).toEqual(["abc ".repeat(5), true]);
  });

  test("and a finished one counts what the provider reports", async () => {
    provider.play = (model) => {
      model.say(3000);
      model.finish(2500);
    };
    expect(usageOf(await plain.send("chat")).tokens).toBe(2500);
  });

  test.each([
    ["the task's", small, 5000],
    ["the day's", daily, 10_000],
  ])("and an endless one is stopped at %s budget", async (_, agent, budget) => {
    provider.play = endless;
    const task = await agent.send("chat");
    expect([questionOf(task).kind, task.artifacts, provider.calls]).toEqual(["budget", undefined, 1]);
    expect(usageOf(task).tokens).toBeGreaterThanOrEqual(budget);
    expect(usageOf(task).tokens).toBeLessThan(budget + 400);
    expect(provider.words).toBeLessThan(budget * 2);
    // A later deploy raises the budget, and an open task would then call the provider during other tests.
    await agent.cancel(task);
  });
});

test("a summary that never ends is stopped, and the conversation goes on", async () => {
  provider.play = (model) => (model.body.includes("Summarize") ? endless(model) : answering(20)(model));
  const { contextId } = await plain.send(`short ${"abc ".repeat(880)}`);
  expect(stateOf(await plain.send("short", { contextId }))).toBe("completed");
  const { words } = provider;
  await sleep(100);
  expect([words > 400, words < 20_000, provider.words - words <= 50]).toEqual([true, true, true]);
});

test.each(["chat", "thenSave"])("an answer that used up the budget is delivered: %s", async (script) => {
  provider.play = answering(6000);
  const task = await small.send(script);
  expect([stateOf(task), textOf(task), usageOf(task).tokens]).toEqual(["completed", "abc ".repeat(5), 6000]);
});

test("calls side by side in one task share its budget", async () => {
  provider.play = answering(1000);
  const task = await small.send("parallel");
  expect([questionOf(task).kind, provider.calls]).toEqual(["budget", 5]);
  await small.cancel(task);
});

test("a step that waits is checked at every attempt, and a deploy that raises the budget wakes it", async () => {
  const task = await small.send("poll");
  expect([questionOf(task).kind, usageOf(task).tokens]).toEqual(["budget", 5000]);
  await fleet.restart({ workers: [...agents(10_000, 8000), { kind: "hub" }] });
  await expect.poll(async () => usageOf(await small.get(task)).tokens).toBe(8000);
});

test("100 calls at once, from two callers, keep to the day's budget until a deploy raises it", async () => {
  provider.play = answering(1000);
  const clients = [crowded, fleet.agent("crowded", { key: fleet.keys.bob })];
  const tasks = await Promise.all(Array.from({ length: 100 }, (_, n) => clients[n % 2].send("chat")));
  expect(provider.calls).toBeGreaterThanOrEqual(10);
  expect(provider.calls).toBeLessThanOrEqual(11);
  expect(tasks.filter((task) => stateOf(task) === "completed")).toHaveLength(provider.calls);

  await fleet.restart({ workers: [...agents(1_000_000), { kind: "hub" }] });
  const isDone = (task) => stateOf(task) === "completed";
  await Promise.all(tasks.map((task, n) => clients[n % 2].wait(task, isDone)));
  expect(provider.calls).toBe(100);
});

test("a child in the background is topped up, whether or not its parent looks at it", async () => {
  const metadata = { flotilla: { budget: { steps: 1000 } } };
  expect(textOf(await plain.send("inspected", { metadata }))).toBe("done");
  await plain.send("unattended", { metadata });
  await recorder.seen("/unattended", 60);
});

describe("callers with no key", () => {
  const stranger = fleet.agent("open", { key: null });

  test("spend a quarter of the day's budget at most, and leave the rest to others", async () => {
    provider.play = answering(1000);
    for (let n = 0; n < 5; n++) expect(stateOf(await stranger.send("chat"))).toBe("completed");
    expect(failureOf(await stranger.send("chat")).code).toBe("budget_exhausted");
    expect(stateOf(await fleet.agent("open").send("chat"))).toBe("completed");
  });

  test("leave no question open for long", async () => {
    const [theirs, keyed] = [await stranger.send("ask"), await fleet.agent("open").send("ask")];
    expect(failureOf(await stranger.wait(theirs, (task) => stateOf(task) === "failed")).code).toBe(
      "question_expired",
    );
    expect(stateOf(await fleet.agent("open").get(keyed))).toBe("input_required");
  });

  test("have a rate for each address", async () => {
    const send = async (address) => {
      const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text: "echo" }] };
      const headers = {
        "a2a-version": "1.0",
        "content-type": "application/json",
        "cf-connecting-ip": address,
      };
      const init = { method: "POST", headers, body: JSON.stringify({ message }) };
      return (await fetch(`${fleet.urlOf("open")}/message:send`, init)).status;
    };
    const statuses = await Promise.all(Array.from({ length: 100 }, (_, n) => send(`2001:db8::${n}`)));
    expect(new Set(statuses)).toEqual(new Set([200, 429]));
    expect(statuses.filter((status) => status === 200).length).toBeLessThanOrEqual(42);
    expect(await send("2001:db8:1::1")).toBe(200);
  });
});

describe("a tool that only a rule gates", () => {
  const calling = (id) => (model) => {
    provider.told = model.body;
    if (model.body.includes('"role":"tool"')) return answering(20)(model);
    model.delta({
      tool_calls: [{ index: 0, id: "c1", function: { name: "pay", arguments: `{"id":${id}}` } }],
    });
    model.finish(20, "tool_calls");
  };

  test("is not run twice on one approval", async () => {
    provider.play = calling(7);
    recorder.script("/pay/7", HANG);
    const task = await plain.send("pay");
    await plain.answer(task, "approve", LATER);
    await recorder.seen("/pay/7");
    await fleet.restart();
    expect([stateOf(await plain.wait(task)), recorder.at("/pay/7").length]).toEqual(["completed", 1]);
    expect(provider.told).toContain("tool_outcome_unknown");
  });

  test("is not called with an id that would be rounded", async () => {
    provider.play = calling("9007199254740993");
    expect(stateOf(await plain.send("pay"))).toBe("completed");
    expect(provider.told).toContain("at $.id, which cannot be kept exactly");
  });
});
