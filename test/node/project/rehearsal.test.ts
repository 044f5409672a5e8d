import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { rehearseAgent } from "../../../src/node/project/rehearsal.ts";

const PAGES = 3;
const tasks = Array(500).fill({ entries: [] });

/** Rehearses an object with three full pages of tasks. `replay` gives the status of the answer to each batch. */
async function rehearse(replay) {
  let batches = 0;
  const server = createServer(async (request, response) => {
    if (request.method === "GET") {
      const page = Number(request.url.split("=")[1]) + 1;
      return response.end(JSON.stringify({ tasks, next: page < PAGES ? page : undefined }));
    }
    const rehearsals = (await json(request)).tasks.map(() => ({ verdict: "held", message: "It differs." }));
    response.writeHead(await replay(++batches)).end(JSON.stringify({ rehearsals }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  const agent = { url: `http://127.0.0.1:${server.address().port}` };
  return rehearseAgent("desk", { from: agent, objects: ["one"], under: agent });
}

test("one object's batches do not wait for each other", async () => {
  const allCame = Promise.withResolvers();
  const report = await rehearse((batch) => {
    if (batch === PAGES) allCame.resolve(200);
    return allCame.promise;
  });
  expect(report.findings).toEqual([
    { text: "desk: 1500 waiting tasks would be held: it differs.", stops: true },
  ]);
});

test("an early batch that fails fails the rehearsal", async () => {
  await expect(rehearse((batch) => (batch === 1 ? 500 : 200))).rejects.toThrow("does not replay them");
});
