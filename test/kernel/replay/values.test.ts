import { dataOf, textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import { failureOf, HANG, labWorker, startLab, stateOf } from "../../lab/lab.ts";

const main = new URL("fixtures/values.ts", import.meta.url);
const settings = {
  PARTNER: "p4rtner-s3cret",
  SLACK_WEBHOOK_URL: "https://hooks.example.com/T01/B02/abcdefghijklmnopqrstuvwx",
};
const { fleet, recorder } = await startLab(
  [labWorker("front", main, { agents: ["back"], options: { access: "public" } }), labWorker("back", main)],
  { settings },
);
const front = fleet.agent("front");

describe("a value that JSON would change", () => {
  test.each([
    ["bigint", "$.id: it is a bigint"],
    ["map", "$.rows[0].byId: it is of the type Map"],
    ["set", "$: it is of the type Set"],
    ["nan", '$["unit price"]: it is NaN'],
    ["promise", "$.order: it is of the type Promise"],
    ["method", "$.next: it is a function"],
    ["floats", "$[0]: it is of the type Float32Array"],
    ["loop", "$.inner.back: it holds itself"],
  ])("is an error that names its path, and its step is not run again: %s", async (kind, problem) => {
    for (const script of ["charge", "answer", "save", "memory"]) {
      const failure = failureOf(await front.send(`${script} ${kind}`));
      expect(failure).toMatchObject({ code: "invalid_value", message: expect.stringContaining(problem) });
    }
    expect(recorder.at(`/charge/${kind}`)).toHaveLength(1);
  });

  test("is never shown to an approver, and never fails a step from its trace", async () => {
    expect(failureOf(await front.send("action map")).message).toContain("$.action.arguments.rows[0].byId");
    expect([stateOf(await front.send("annotate")), recorder.at("/annotate").length]).toEqual([
      "completed",
      1,
    ]);
  });
});

test.each([3, 500_000])(
  "bytes come back from a step as they were, and an answer of bytes is a file: %i",
  async (length) => {
    const task = await front.answer(await front.send(`bytes ${length}`), "yes");
    expect(dataOf(task)).toEqual({
      types: ["Uint8Array", "Buffer", "undefined", "ArrayBuffer"],
      text: "hi",
      length,
      files: 1,
    });
    expect(task.artifacts[0].parts[1]).toEqual({ raw: "AQID", mediaType: "application/octet-stream" });
  },
);

test("a field named __proto__ comes back from a step as a field", async () => {
  const json = '{"a":1,"__proto__":{"b":2},"c":3}';
  expect(textOf(await front.send(`keys ${json}`))).toBe(json);
});

test("a step that timed out knows that it may have had its effect, or is not run again", async () => {
  recorder.script("/slow", HANG);
  expect(textOf(await front.send("slow /slow"))).toBe("interrupted: true");
  recorder.script("/once", HANG);
  expect([failureOf(await front.send("slow /once once")).code, recorder.at("/once").length]).toEqual([
    "tool_outcome_unknown",
    1,
  ]);
});

test.each(["caught", "caughtInside", "failedAfter", "overtaken", "relay caught"])(
  "a broken stream is no part of the answer: %s",
  async (script) => {
    expect((await front.send(script)).artifacts.flatMap(({ parts }) => parts)).toEqual([{ text: "Sorry." }]);
  },
);

describe("a number", () => {
  const send = async (json) => {
    const message = `{"messageId":"${crypto.randomUUID()}","role":"ROLE_USER","parts":[{"data":${json}}]}`;
    const headers = { "a2a-version": "1.0", "content-type": "application/json" };
    return (
      await fleet.fetch("/message:send", { method: "POST", headers, body: `{"message":${message}}` })
    ).text();
  };

  test.each(["9007199254740993", "-9007199254740993", "12345678901234567.89", "1152921504606846976"])(
    "that would be rounded is refused: %s",
    async (number) => {
      expect(await send(`{"id": ${number}}`)).toContain(
        `${number.replace("-", "")} at $.message.parts[0].data.id`,
      );
    },
  );

  test.each([
    "9007199254740991",
    "1000000000000000000",
    '"9007199254740993"',
    "6.02e+23",
    "0.30000000000000004",
  ])("that is kept comes back as it was: %s", async (number) => {
    expect(await send(`{"id":${number}}`)).toMatch(/COMPLETED/);
    expect(await send(`{"id":${number}}`)).toContain(`"artifact-1","parts":[{"data":{"id":${number}}}]`);
  });
});

describe("an unexpected error", () => {
  test.each(["url", "leaky", "relay leaky", "refuse"])(
    "shows no secret and no address: %s",
    async (script) => {
      const task = await front.send(script);
      expect(failureOf(task).message).toContain("[redacted]");
      expect(JSON.stringify([task, fleet.logs])).not.toMatch(/s3cret|abcdefghijk|ann@/);
    },
  );

  test.each(["url", "relay leaky"])(
    "tells a caller with no key only a code and a trace id: %s",
    async (script) => {
      const task = await fleet.agent("front", { key: null }).send(script);
      const { traceId } = task.metadata.flotilla;
      expect(textOf(task)).toMatch(
        new RegExp(`^The request failed with \\w+\\. If .* trace id ${traceId}\\.$`),
      );
      await expect.poll(() => fleet.logs.find((line) => line.includes(traceId))).toContain("[redacted]");
    },
  );
});
