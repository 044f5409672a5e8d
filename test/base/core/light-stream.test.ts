// Each case runs on the light streams and on Node's own, and must come out the same.
import { setImmediate as tick } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { LightStream, LightTransform } from "../../../src/base/core/light-stream.ts";

const KINDS = [
  { Stream: LightStream, Transform: LightTransform },
  { Stream: ReadableStream, Transform: TransformStream },
];

const STAGES = {
  repeat: () => ({ transform: (n, output) => void [n, n].map((each) => output.enqueue(each)) }),
  odd: () => ({ transform: (n, output) => void (n % 2 && output.enqueue(n)) }),
  slow: () => ({ transform: (n, output) => tick().then(() => output.enqueue(n + 1)) }),
  framed: () => ({
    start: (output) => output.enqueue(-1),
    transform: (n, output) => output.enqueue(n),
    flush: (output) => tick().then(() => output.enqueue(-2)),
  }),
  untilSeven: () => ({ transform: (n, output) => (n === 7 ? output.terminate() : output.enqueue(n)) }),
};

function pipeline({ Stream, Transform }, batches, stages, ending = (controller) => controller.close()) {
  const left = [...batches];
  const source = { wasCanceled: false };
  let stream = new Stream({
    async pull(controller) {
      await tick();
      if (source.wasCanceled) return;
      const batch = left.shift();
      if (batch) for (const n of batch) controller.enqueue(n);
      else ending(controller);
    },
    cancel() {
      source.wasCanceled = true;
    },
  });
  for (const stage of stages) {
    if (stage === "tee") {
      const [dropped, kept] = stream.tee();
      const reader = dropped.getReader();
      reader
        .read()
        .then(
          () => reader.cancel(),
          () => {},
        )
        .catch(() => {});
      stream = kept;
    } else stream = stream.pipeThrough(new Transform((STAGES[stage] ?? stage)()));
  }
  return { stream, source };
}

const batches = fc.array(fc.array(fc.nat(9), { minLength: 1, maxLength: 4 }), { maxLength: 6 });
const stagesOf = (...names) => fc.array(fc.constantFrom(...names), { maxLength: 5 });
const PASSING = ["repeat", "odd", "slow", "framed", "tee"];
const check = (...property) => fc.assert(fc.asyncProperty(...property), { seed: 22, numRuns: 150 });

test("any pipeline gives the same chunks", () =>
  check(batches, stagesOf(...PASSING, "untilSeven"), async (input, stages) => {
    const [light, native] = KINDS.map((kind) => Array.fromAsync(pipeline(kind, input, stages).stream));
    expect(await light).toEqual(await native);
  }));

test("an error at the source or in a stage reaches the reader", () =>
  check(batches, stagesOf(...PASSING), fc.boolean(), async (input, stages, inStage) => {
    const fail = () => {
      throw new Error("broken");
    };
    for (const kind of KINDS) {
      const { stream } = inStage
        ? pipeline(kind, [...input, [1]], [() => ({ transform: fail }), ...stages])
        : pipeline(kind, input, stages, fail);
      await expect(Array.fromAsync(stream)).rejects.toThrow("broken");
    }
  }));

test("a reader that leaves, or a stage that fails, lets the source go", () =>
  check(stagesOf("repeat", "slow", "framed", "tee"), fc.boolean(), async (stages, fails) => {
    const endless = (controller) => [1, 2].map((n) => controller.enqueue(n));
    const failing = () => ({ transform: (_, output) => output.error(new Error("broken")) });
    for (const kind of KINDS) {
      const { stream, source } = pipeline(kind, [], fails ? [...stages, failing] : stages, endless);
      const reader = stream.getReader();
      await reader.read().then(
        () => reader.cancel(),
        () => {},
      );
      for (let turn = 0; turn < 200 && !source.wasCanceled; turn++) await tick();
      expect(source.wasCanceled).toBe(true);
    }
  }));

test.each(KINDS)("a cancel ends a read that waits, and flushes nothing", async ({ Stream, Transform }) => {
  let wasFlushed = false;
  const stage = new Transform({ transform() {}, flush: () => (wasFlushed = true) });
  const reader = new Stream({ pull: () => new Promise(() => {}) }).pipeThrough(stage).getReader();
  const reading = reader.read();
  await tick();
  await reader.cancel();
  expect((await reading).done).toBe(true);
  await tick();
  expect(wasFlushed).toBe(false);
});
