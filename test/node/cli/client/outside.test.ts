// Against the official SDK's servers, which know nothing of Flotilla.
import { afterAll, expect, test } from "vitest";
import { currentServer, legacyServer } from "../../../agent/remote/servers.ts";
import { run } from "./run.ts";

const servers = {
  "1.0 over REST": await currentServer({ binding: "HTTP+JSON" }),
  "1.0 without streams": await currentServer({ streaming: false }),
  "0.3": await legacyServer({}),
};
afterAll(() => {
  for (const server of Object.values(servers)) server.close();
});

const env = { FLOTILLA_KEY: "the-fleets-key" };

test.concurrent.each(Object.keys(servers))("send holds a conversation in %s", async (name) => {
  const { url, requests } = servers[name];
  const { code, stdout, stderr } = await run(["send", url, "ask"], { env, input: "green\n" });
  expect([code, stdout]).toEqual([0, "You chose green\n"]);
  expect(stderr).toContain("? Which colour?");
  expect(JSON.stringify(requests)).not.toContain(env.FLOTILLA_KEY);
});

test("tasks lists in 1.0, and says that 0.3 cannot", async () => {
  const { url } = servers["1.0 over REST"];
  const { task } = JSON.parse((await run(["send", url, "hello", "--json"])).stdout);
  const [listed, legacy] = await Promise.all([run(["tasks", url]), run(["tasks", servers["0.3"].url])]);
  expect(listed.stdout).toMatch(new RegExp(`^${task.id} +completed`, "m"));
  expect([legacy.code, legacy.stderr]).toEqual([1, expect.stringMatching(/0\.3/)]);
});

test("the key does not follow a card to another origin", async () => {
  const other = servers["0.3"];
  const supportedInterfaces = [{ url: other.url, protocolBinding: "JSONRPC", protocolVersion: "0.3" }];
  const misleading = await currentServer({ card: { supportedInterfaces } });
  const { code, stderr } = await run(["send", misleading.url, "hello", "--key", "typed-key"]);
  misleading.close();
  expect([code, stderr]).toEqual([1, expect.stringContaining("not trusted with the key")]);
  expect(JSON.stringify(other.requests)).not.toContain("typed-key");
});
