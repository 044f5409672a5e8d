import { dataOf, RpcError, startFleet, textOf } from "flotilla/testing";
import { afterAll, beforeAll, expect, test } from "vitest";

const asked = [];
let fleet;

beforeAll(async () => {
  fleet = await startFleet({
    workers: ["probe", "peer", "hub"].map((name) => `test/probe/${name}/wrangler.toml`),
    standIns: {
      peer({ text }) {
        asked.push(text);
        if (text === "fail") throw new Error("Out of stock.");
        return text === "data" ? { total: 42 } : text.toUpperCase();
      },
    },
  });
});
afterAll(() => fleet.stop());

test("a function plays a sibling, also behind the hub", async () => {
  expect(textOf(await fleet.agent().send("relay quiet"))).toBe("QUIET");
  expect(dataOf(await fleet.agent("peer", { viaHub: true }).send("data"))).toEqual({ total: 42 });
  const failed = await fleet.agent().send("relay fail");
  expect([failed.status.state, textOf(failed)]).toEqual([
    "TASK_STATE_FAILED",
    expect.stringContaining("Out of stock."),
  ]);
  expect(asked).toEqual(["quiet", "data", "fail"]);
});

test("a task that waits for an answer outlives a restart, and belongs to its caller", async () => {
  const agent = fleet.agent();
  const waiting = await agent.wait(await agent.send("ask", { returnImmediately: true }));
  expect(waiting.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
  await fleet.restart();
  expect(await fleet.objects("probe")).toContainEqual({ name: expect.stringMatching(/^alice\/\d$/) });
  await expect(fleet.agent("probe", { key: fleet.keys.bob }).get(waiting)).rejects.toMatchObject({
    code: -32001,
  });
  await expect(fleet.agent("probe", { key: null }).get(waiting)).rejects.toBeInstanceOf(RpcError);
  expect(textOf(await agent.answer(waiting, "blue"))).toBe("blue");
});

test("a stream gives each event", async () => {
  const events = await Array.fromAsync(fleet.agent().stream("stream 3"));
  const chunks = events.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts ?? []);
  expect(chunks.map(({ text }) => text).join("")).toBe("token0 token1 token2 ");
});
