import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { type ScriptedRequest, scriptedModel, startFleet } from "flotilla/testing";
import { afterAll } from "vitest";

export const fixture = (name: string) => new URL(`fixtures/${name}.ts`, import.meta.url);

/** The fixtures hold many loops, and a message's metadata picks one. */
export const using = (loop: string, more = {}) => ({ metadata: { loop }, ...more });

export const call = (name: string, input: unknown = {}) => ({ toolCalls: [{ name, input }] });

export const last = (request: ScriptedRequest) => request.messages.at(-1)?.text ?? "";

export const resultsIn = ({ messages }: ScriptedRequest) =>
  messages.filter(({ role }) => role === "tool").map(({ text }) => text);

export const failureOf = (task) => task.status.message?.metadata?.flotilla?.failure;

export const questionOf = (task) => task.status.message?.metadata?.flotilla?.question;

export async function listen(handler: RequestListener) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** What the fixtures' tools act on. It notes each path, and keeps a `held` one waiting. */
export async function startWorld() {
  const hits: string[] = [];
  const held = new Map<string, Promise<void>>();
  const server = await listen(async ({ url = "" }, response) => {
    hits.push(url);
    await held.get(url);
    response.writeHead(url === "/missing" ? 404 : 200, { "content-type": "text/csv" }).end(`did ${url}`);
  });
  const hold = (path: string) => {
    const { promise, resolve } = Promise.withResolvers<void>();
    held.set(path, promise);
    return resolve;
  };
  return { ...server, hits, hold };
}

/** Runs until the test file ends. */
export async function startThinker() {
  const model = await scriptedModel();
  const world = await startWorld();
  const fleet = await startFleet({
    workers: [{ name: "thinker", main: fixture("thinker") }],
    settings: { ...model.vars, WORLD: world.url },
  });
  afterAll(() => Promise.all([fleet.stop(), model.close(), world.close()]));
  return { model, world, fleet, agent: fleet.agent() };
}
