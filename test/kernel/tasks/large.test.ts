import { randomBytes, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { textOf } from "flotilla/testing";
import { afterAll, expect, test, vi } from "vitest";
import { listen } from "../../agent/model/support.ts";
import { HANG, LATER, labWorker, objectOf, startLab, stateOf } from "../../lab/lab.ts";

// Production's limit. Past it workerd dies, as these tests show if it is lowered to 64.
vi.stubEnv("MINIFLARE_WORKERD_V8_FLAGS", "--max-heap-size=128");

/** A model that says how many megabytes it was sent. */
const model = await listen(async (request, response) => {
  let length = 0;
  for await (const chunk of request) length += chunk.length;
  const choice = { delta: { content: `${Math.round(length / 1e6)} MB` }, finish_reason: "stop" };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`);
});
afterAll(model.close);

const CALLERS = Array.from({ length: 20 }, (_, n) => `key${n}-${randomUUID()}`);
const main = new URL("fixtures/files.ts", import.meta.url);
const { fleet, recorder, sql } = await startLab(
  [labWorker("front", main, { agents: ["back"] }), labWorker("back", main)],
  {
    settings: {
      MODEL: "openai-compatible/mock",
      MODEL_BASE_URL: `${model.url}/v1`,
      API_KEYS: CALLERS.map((key, n) => `${n === 0 ? "alice" : `caller${n}`}:${key}`).join(),
    },
  },
);
const clients = CALLERS.map((key) => fleet.agent("front", { key }));
const [front] = clients;

const raw = randomBytes(10 * 2 ** 20).toString("base64");
const pdf = { raw, mediaType: "application/pdf", filename: "a.pdf" };
const hasFile = ({ parts }) => parts.some((part) => part.raw === raw);

/** Sends the same request again for as long as it is refused for now. */
async function patiently(send) {
  for (const messageId = randomUUID(); ; await sleep(1000)) {
    try {
      return await send(messageId);
    } catch (error) {
      if (error.status !== 503) throw error;
    }
  }
}

test("20 callers at once each have a model read 10 MB, and ask about it again", async () => {
  const tasks = await Promise.all(
    clients.map(async (client) => {
      const task = await patiently((messageId) => client.send([{ text: "read" }, pdf], { messageId }));
      return { said: textOf(task), hasFile: hasFile(task.history[0]), contextId: task.contextId };
    }),
  );
  expect(tasks).toMatchObject(clients.map(() => ({ said: "14 MB", hasFile: true })));
  const again = await Promise.all(
    tasks.slice(0, 8).map(({ contextId }, n) => clients[n].send("read on", { contextId })),
  );
  expect(again.map(textOf)).toEqual(Array(8).fill("14 MB"));
}, 240_000);

test("a file goes to a sibling and back, is stored once, and is read by many at once in every way", async () => {
  const stored = async (task) =>
    (await sql("front", objectOf(task), "SELECT total(length(text)) n FROM large"))[0].n;
  const task = await front.send([{ text: "relay" }, pdf], { contextId: "relayed", historyLength: 0 });
  expect([hasFile(task.artifacts[0]), await stored(task)]).toEqual([true, raw.length + 2]);

  const legacy = async () => {
    const init = { headers: { authorization: `Bearer ${CALLERS[0]}` } };
    return (await (await fleet.fetch(`/v1/tasks/${task.id}`, init)).text()).includes(raw);
  };
  const current = async () => hasFile((await front.get(task)).artifacts[0]);
  const streamed = (client) =>
    patiently(async (messageId) => {
      const events = await Array.fromAsync(client.stream([{ text: "relay" }, pdf], { messageId }));
      return events.some(({ artifactUpdate }) => artifactUpdate && hasFile(artifactUpdate.artifact));
    });
  const reads = clients.slice(0, 4).flatMap((client) => [legacy(), current(), streamed(client)]);
  expect(await Promise.all(reads)).toEqual(Array(12).fill(true));
}, 240_000);

test("ten files queued behind a slow task wait on disk, and keep their order through a crash", async () => {
  recorder.script("/order/0", HANG);
  const options = { contextId: "queued", historyLength: 0, ...LATER };
  for (let n = 0; n <= 10; n++) await front.send([{ text: `note /order/${n}` }, pdf], options);
  await fleet.restart();
  expect(stateOf(await front.send("note /order/11", { contextId: "queued" }))).toBe("completed");
  const order = recorder.requests.flatMap(({ path }) => /^\/order\/(\d+)/.exec(path)?.[1] ?? []);
  expect(order.join()).toBe("0,0,1,2,3,4,5,6,7,8,9,10,11");
}, 240_000);

test("large text and data come back exactly", async () => {
  const parts = [
    { text: "echo" },
    { data: { rows: Array(30_000).fill('"字\ud800\\') } },
    { data: "😀\n".repeat(400_000) },
  ];
  const task = await front.get(await front.send(parts));
  expect(JSON.stringify(task.artifacts[0].parts) === JSON.stringify(parts.slice(1))).toBe(true);
});
