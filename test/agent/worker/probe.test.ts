import { startFleet, textOf } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";

const fleet = await startFleet({
  workers: ["probe", "peer", "hub"].map((name) => `test/probe/${name}/wrangler.toml`),
});
afterAll(() => fleet.stop());
const probe = fleet.agent();

test.each([
  ["hello", "hello"],
  ["stream 3", "token0 token1 token2 "],
  ["stream 3 5", "token0 token1 token2 "],
  ["sleep 10", "woke"],
  ["sleep 2100", "woke"],
  ["relay hello", "hello"],
  ["relay stream 2", "token0 token1 "],
  ["relay sleep 3500", "woke"],
  ["fan 3 hi", "hi\nhi\nhi"],
])("%s answers %j", async (text, answer) => {
  const task = await probe.send(text);
  expect([task.status.state, textOf(task)]).toEqual(["TASK_STATE_COMPLETED", answer]);
});

test.each(["ask", "relay ask"])("%s pauses, then answers with the input", async (text) => {
  const task = await probe.send(text);
  expect(task.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
  expect(textOf(await probe.answer(task, "blue"))).toBe("blue");
});
