import { startFleet } from "flotilla/testing";
import { expect, onTestFinished, test } from "vitest";

test("the whole fleet starts, and lists its agents to key holders only", async () => {
  const fleet = await startFleet();
  onTestFinished(() => fleet.stop());

  const listed = await fleet.fetch("/agents");
  const refused = await fleet.fetch("/agents", { headers: { authorization: "Bearer wrong" } });

  expect(await listed.json()).not.toEqual({ agents: [] });
  expect([listed.status, refused.status]).toEqual([200, 401]);
});
