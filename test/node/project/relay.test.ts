import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Relay } from "../../../src/node/project/relay.ts";

async function relayTo(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const relay = new Relay();
  const { hub: port } = await relay.listen({ hub: 0 });
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await relay.listen({});
  });
  return { relay, port, url: `http://127.0.0.1:${port}`, target: { hub: server.address().port } };
}

test("a connection waits for the next workerd, and one that gives up meanwhile does no harm", async () => {
  const { relay, port, url, target } = await relayTo((request, response) =>
    response.end(request.headers.host),
  );
  const next = Promise.withResolvers();
  relay.leadTo(next.promise);
  const answer = fetch(url);
  const impatient = connect(port, "127.0.0.1");
  await once(impatient, "connect");
  await sleep(20);
  impatient.resetAndDestroy();
  await sleep(20);
  next.resolve(target);
  expect(await (await answer).text()).toBe(`127.0.0.1:${port}`);
});

test("a stream comes as it is written, and the Worker learns that its reader has gone", async () => {
  const closed = Promise.withResolvers();
  const { relay, url, target } = await relayTo((_, response) =>
    response.on("close", closed.resolve).write("first"),
  );
  relay.leadTo(Promise.resolve(target));
  const reader = (await fetch(url)).body.getReader();
  expect(String(Buffer.from((await reader.read()).value))).toBe("first");
  await reader.cancel();
  await closed.promise;
});

test("if no workerd starts the connection is closed, and a removed Worker's port is given up", async () => {
  const { relay, port, url } = await relayTo();
  relay.leadTo(Promise.reject(new Error("A migration failed.")));
  await expect(fetch(url)).rejects.toThrow("fetch failed");
  await relay.listen({});
  await expect(once(connect(port, "127.0.0.1"), "connect")).rejects.toMatchObject({ code: "ECONNREFUSED" });
});
