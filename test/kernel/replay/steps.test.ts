import { textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import { failureOf, HANG, LATER, labWorker, objectOf, startLab } from "../../lab/lab.ts";

const main = new URL("fixtures/steps.ts", import.meta.url);
const { fleet, recorder, sql } = await startLab([labWorker("solo", main)]);
const solo = fleet.agent("solo");

describe("steps", () => {
  test("are retried under one key, with growing pauses", async () => {
    recorder.script("/flaky", 500, 500, 500, "at last");
    expect(textOf(await solo.send("retry /flaky 3"))).toBe("at last");
    const tries = recorder.at("/flaky");
    expect(new Set(tries.map(({ headers }) => headers["idempotency-key"])).size).toBe(1);
    expect(tries[3].at - tries[2].at).toBeGreaterThanOrEqual(59);
  });

  test("fail once their retries are used", async () => {
    recorder.on("/down", () => 500);
    expect(failureOf(await solo.send("retry /down 1")).message).toBe("answered 500");
    expect(recorder.at("/down")).toHaveLength(2);
  });

  test("time out", async () => {
    recorder.on("/slow", () => HANG);
    expect(failureOf(await solo.send("slow /slow")).code).toBe("step_timeout");
  });

  test("keep what they sent before a wait, once", async () => {
    expect(textOf(await solo.send("poll"))).toBe("each time\nreceipt\nresult");
  });

  test.each([
    ["never", "invalid_params"],
    ["odd", "agent_error"],
  ])("%s ends its task instead of hanging it", async (script, code) => {
    expect(failureOf(await solo.send(script)).code).toBe(code);
  });

  test("that wait are not starved by quick ones", async () => {
    expect(textOf(await solo.send("beside"))).toBe("woke");
  });

  test("do not nest", async () => {
    expect(failureOf(await solo.send("nested")).code).toBe("nested_step");
  });

  test("give a first run what a replay would get", async () => {
    expect(textOf(await solo.send("json"))).toBe("string");
  });

  test("keep a result larger than a row whole, wherever the cuts fall", async () => {
    const task = await solo.answer(await solo.send("big 300000"), "go");
    expect(textOf(await solo.get(task)) === "😀😀字😀字".repeat(300_000)).toBe(true);
  });

  test("a long wait is stored as a time, and leaves nothing running", async () => {
    const task = await solo.send("weeks", LATER);
    const wake = async () =>
      (await sql("solo", objectOf(task), "SELECT wake FROM tasks WHERE id = ?", task.id))[0].wake;
    await expect.poll(wake).toBeGreaterThan(Date.now() + 20 * 24 * 3600 * 1000);
  });
});
