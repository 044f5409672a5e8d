// What a model's tokens cost on their way from the provider to the caller, and how long they take.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type A2aClient, COMPLETED, message } from "../a2a.ts";
import { CAN_READ_CPU, workerdMicros } from "../cpu.ts";
import { client } from "../fleets.ts";
import { percentile, repeat } from "../measure.ts";
import { settingsFor, startClerk, startMock } from "../model/clerk.ts";
import { FORMATS } from "../model/formats.ts";
import { answerOf, clockMs, promptFor } from "../model/script.ts";
import { type Group, goals } from "../results.ts";

/** 50 tokens a second. */
const GAP_MS = 20;
/** A stream has fallen behind once more than one token in a hundred takes longer than this. */
const BEHIND_MS = 100;

function burst(clerk: A2aClient, answers: number, tokens: number) {
  const script = { toolTurns: 0, tokens, gapMs: 0 };
  const [prompt, expected] = [promptFor(script), answerOf(script)];
  return repeat(answers, 4, () => clerk.stream(prompt, expected));
}

/** Starts the answers over the first quarter of their time. Gives each token's time from the model to the client. */
async function paced(clerk: A2aClient, answers: number, tokens: number): Promise<number[]> {
  const prompt = promptFor({ toolTurns: 0, tokens, gapMs: GAP_MS });
  const replies = await Promise.all(
    Array.from({ length: answers }, async (_, index) => {
      await sleep(((index / answers) * tokens * GAP_MS) / 4);
      return { at: clockMs(), ...(await clerk.post("SendStreamingMessage", { message: message(prompt) })) };
    }),
  );
  return replies.flatMap(({ at, text, pieces }) => {
    assert(text.includes(COMPLETED) && text.split(" @").length === tokens + 1, "An answer was not whole.");
    return pieces.flatMap(({ bytes, afterMs }) =>
      [...String(bytes).matchAll(/ @(\d+\.\d)/g)].map(([, sentAt]) => at + afterMs - Number(sentAt)),
    );
  });
}

export const tokens: Group = async function* ({ size }) {
  if (!CAN_READ_CPU) return console.error("The CPU for a token is measured only on Linux.");
  await using mock = await startMock();
  for (const provider of Object.keys(FORMATS)) {
    await using fleet = await startClerk(settingsFor(mock, provider));
    const clerk = client(fleet, "clerk");
    await burst(clerk, size(300, 4), 100);
    const [answers, length] = [size(20, 2), size(3000, 100)];
    const inBurst = await workerdMicros(() => burst(clerk, answers, length));
    yield {
      name: `CPU for a token in a burst, ${provider}`,
      value: inBurst / answers / length,
      unit: "µs",
      goal: goals.atMost(22),
    };
    const [streams, each] = [size(50, 2), size(300, 10)];
    const inPace = await workerdMicros(() => paced(clerk, streams, each));
    yield {
      name: `CPU for a paced token, ${streams} answers, ${provider}`,
      value: inPace / streams / each,
      unit: "µs",
    };
  }
};

export const pace: Group = async function* ({ size }) {
  await using mock = await startMock();
  await using fleet = await startClerk(settingsFor(mock));
  const clerk = client(fleet, "clerk");
  await burst(clerk, size(300, 4), 100);
  const alone = await paced(clerk, 1, size(250, 10));
  yield { name: "A paced token's way to the client, median", value: percentile(alone, 0.5), unit: "ms" };
  yield {
    name: "A paced token's way to the client, p99",
    value: percentile(alone, 0.99),
    unit: "ms",
    goal: goals.atMost(25),
  };

  let most = 0;
  for (const answers of size([50, 75, 100, 150, 200, 300, 400, 500, 600, 800], [2])) {
    if (percentile(await paced(clerk, answers, size(250, 10)), 0.99) > BEHIND_MS) break;
    most = answers;
  }
  yield { name: "Answers at 50 tokens a second, none falling behind", value: most, unit: "answers" };
};
