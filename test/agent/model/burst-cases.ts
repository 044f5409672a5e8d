// Tokens that come faster than they are read, each as an HTTP chunk. They run on the fleet of spending.test.ts.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { constants, createGzip } from "node:zlib";
import { textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import { LATER, questionOf, stateOf } from "../../lab/lab.ts";

const words = (count, from = 0) => Array.from({ length: count }, (_, index) => ` 词${from + index}`);

/** `small` has a budget of a few thousand tokens. */
export function burstCases(provider, { plain, small }) {
  /** Resolves when the provider's connection is closed. */
  function play(script) {
    const closed = Promise.withResolvers();
    provider.play = (model) => {
      void once(model.response, "close").then(closed.resolve);
      return script({ ...model, burst: (list) => list.map((content) => model.delta({ content })) });
    };
    return closed.promise;
  }

  describe("a burst", () => {
    test("is whole and in order, through pauses and past many buffers", async () => {
      const runs = [3000, 1, 1, 40, 2, 17, 900, 1].map((count, run) => words(count, run * 10_000));
      play(async ({ burst, finish }) => {
        for (const run of runs) await sleep(30, burst(run));
        finish(100);
      });
      expect(textOf(await plain.send("chat"))).toBe(runs.flat().join(""));
    });

    test("is shown to its last token while the model is silent, and a cancel hangs up", async () => {
      const closed = play(({ burst }) => burst(words(200)));
      const task = await plain.send("chat", LATER);
      await plain.wait(task, (current) => textOf(current) === words(200).join(""));
      await plain.cancel(task);
      await expect(closed).resolves.toBeDefined();
    });

    test("is shown as it comes if it is compressed", async () => {
      const gzip = createGzip({ flush: constants.Z_SYNC_FLUSH });
      const send = (choice) => gzip.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
      play(({ response }) => {
        gzip.pipe(response.setHeader("content-encoding", "gzip"));
        for (const content of words(500)) send({ delta: { content } });
      });
      const task = await plain.send("chat", LATER);
      await plain.wait(task, (current) => textOf(current) === words(500).join(""));
      send({ delta: {}, finish_reason: "stop" });
      gzip.end();
      expect(stateOf(await plain.wait(task))).toBe("completed");
    });

    test("that passes the budget hangs up, though the model has gone silent", async () => {
      const closed = play(({ burst }) => burst([...words(200), "abc ".repeat(6000)]));
      const task = await small.send("chat");
      expect(questionOf(task).kind).toBe("budget");
      await expect(closed).resolves.toBeDefined();
      await small.cancel(task);
    });

    test("that breaks off is asked for again", async () => {
      play(async ({ burst, finish, response }) => {
        burst(words(200, provider.calls * 1000));
        if (provider.calls > 1) finish(100);
        else await sleep(50).then(() => response.destroy());
      });
      expect(textOf(await plain.send("chat"))).toBe(words(200, 2000).join(""));
    });
  });
}
