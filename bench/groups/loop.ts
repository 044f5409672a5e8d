// A model loop with tools, beside other frameworks. Each task is a new conversation.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import type { TestFleet } from "flotilla/testing";
import { installNodePeers } from "../../test/peers/install.ts";
import { type A2aClient, COMPLETED, message } from "../a2a.ts";
import { startChild } from "../child.ts";
import { at, client, start } from "../fleets.ts";
import { http } from "../http.ts";
import { alternate, repeat, timeMs } from "../measure.ts";
import { readMeter, settledMeter } from "../metering.ts";
import { settingsFor, startClerk, startMock } from "../model/clerk.ts";
import { answerOf, promptFor, type Script } from "../model/script.ts";
import { openChat } from "../peers/agents/chat-client.ts";
import { type Group, goals } from "../results.ts";

const CLIENTS = 16;
const USUAL: Script = { toolTurns: 3, tokens: 150, gapMs: 0 };
const LONG: Script = { toolTurns: 8, tokens: 1500, gapMs: 0 };

type Ask = (prompt: string, expected: string) => Promise<unknown>;

const peer = (file: string) => at(`peers/agents/${file}`);
const named = ({ toolTurns, tokens }: Script) => `${toolTurns} tool turns and ${tokens} tokens`;

function overA2a(fleet: TestFleet): Ask {
  const clerk = client(fleet, "clerk");
  return (prompt, expected) => clerk.stream(prompt, expected);
}

function overHttp({ url }: { url: string }): Ask {
  return async (prompt, expected) => assert.equal((await http(url, {}, { prompt })).text, expected);
}

function inNewChat(url: string): Ask {
  return async (prompt, expected) => {
    using chat = await openChat(url);
    await chat.ask(prompt, expected);
  };
}

/** Each side runs for the same time, since a count that suits one takes another a minute. */
function tasksPerSecond(ask: Ask, script: Script, forMs: number) {
  const [prompt, expected] = [promptFor(script), answerOf(script)];
  return async () => {
    const until = performance.now() + forMs;
    let tasks = 0;
    const ms = await timeMs(() =>
      repeat(CLIENTS, CLIENTS, async () => {
        for (; performance.now() < until; tasks++) await ask(prompt, expected);
      }),
    );
    return (tasks * 1000) / ms;
  };
}

export const loop: Group = async function* ({ size }) {
  installNodePeers(fileURLToPath(peer("").href));
  await using mock = await startMock();
  const settings = settingsFor(mock);
  const quiet = { ...settings, MASTRA_TELEMETRY_DISABLED: "1" };
  await using sdk = await startChild(peer("ai-sdk.mjs"), quiet);
  await using mastra = await startChild(peer("mastra.mjs"), quiet);
  await using cloudflare = await start([{ name: "chat", main: peer("chat-agent.mjs") }], { settings });
  await using fleet = await startClerk(settings);
  const sdkClerk = { main: at("workers/sdk-clerk.ts") };
  await using onName = await startClerk(settings, sdkClerk);
  await using onObject = await startClerk({ MODEL_BASE_URL: mock.url }, sdkClerk);

  for (const script of size([USUAL, LONG], [USUAL])) {
    const side = (ask: Ask) => tasksPerSecond(ask, script, size(2000, 100));
    const { flotilla, name, object, ...peers } = await alternate(size(script === USUAL ? 5 : 1, 1), {
      flotilla: side(overA2a(fleet)),
      name: side(overA2a(onName)),
      object: side(overA2a(onObject)),
      "AI SDK": side(overHttp(sdk)),
      Mastra: side(overHttp(mastra)),
      "chat agent": side(inNewChat(cloudflare.urlOf("chat"))),
    });
    for (const beside of Object.entries(peers)) {
      const goal = goals.ratioAtLeast(beside[0] === "chat agent" ? 3 : 2);
      yield { name: `Tasks a second, ${named(script)}`, value: flotilla, unit: "/s", beside, goal };
    }
    for (const [kind, value] of Object.entries({ name, object })) {
      const beside: [string, number] = ["AI SDK", peers["AI SDK"]];
      yield { name: `The same with durableModel, on a model's ${kind}`, value, unit: "/s", beside };
    }
  }
};

/** What Cloudflare bills for the same task. */
export const loopRows: Group = async function* ({ size }) {
  installNodePeers(fileURLToPath(peer("").href));
  await using mock = await startMock();
  const settings = settingsFor(mock);
  await using cloudflare = await start([{ name: "chat", main: peer("metered-chat-agent.mjs") }], {
    settings,
  });
  await using fleet = await startClerk(settings, { main: at("workers/metered/clerk.ts") });
  const [clerk, chat] = [client(fleet, "clerk"), client(cloudflare, "chat")];
  const [prompt, expected] = [promptFor(USUAL), answerOf(USUAL)];
  const tasks = size(20, 2);

  async function cost(agent: A2aClient, times: number, work: (index: number) => Promise<unknown>) {
    const read = agent === clerk ? settledMeter : readMeter;
    const before = await read(agent);
    await repeat(times, 1, work);
    const after = await read(agent);
    return { rows: (after.rows - before.rows) / times, requests: (after.requests - before.requests) / times };
  }

  const contexts: string[] = [];
  const ask = async () => contexts.push((await clerk.send(prompt, expected)).contextId);
  // Enough to reach every shard, so that no task pays for creating tables.
  await repeat(Math.max(tasks, 16), 1, ask);
  const ours = await cost(clerk, tasks, () => clerk.stream(prompt, expected));
  const fresh = await cost(chat, tasks, () => inNewChat(chat.url)(prompt, expected));
  using open = await openChat(chat.url);
  await open.ask(prompt, expected);
  const reused = await cost(chat, tasks, () => open.ask(prompt, expected));
  const row = {
    name: `Rows written, ${named(USUAL)}`,
    value: ours.rows,
    unit: "rows",
    goal: goals.timesFaster(3),
  };
  yield { ...row, beside: ["new chat agent", fresh.rows] };
  yield { ...row, beside: ["open chat agent", reused.rows] };
  yield { name: `Object requests, ${named(USUAL)}`, value: ours.requests, unit: "requests" };

  const slow = { ...USUAL, tokens: size(1000, 10), gapMs: 20 };
  const paced = await cost(clerk, 1, async () => {
    const { text } = await clerk.post("SendStreamingMessage", { message: message(promptFor(slow)) });
    assert(text.includes(COMPLETED), "The paced task did not complete.");
  });
  const what = `${named(slow)} at 50 a second`;
  yield { name: `Rows written, ${what}`, value: paced.rows, unit: "rows" };
  yield { name: `Object requests, ${what}`, value: paced.requests, unit: "requests" };

  const erased = await cost(clerk, tasks, (index) => clerk.erase(contexts[index] ?? ""));
  yield { name: "Rows written to erase such a task", value: erased.rows, unit: "rows" };
  yield { name: "Object requests to erase such a task", value: erased.requests, unit: "requests" };
};
