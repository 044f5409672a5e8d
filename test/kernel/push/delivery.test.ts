import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { HANG, LATER, labWorker, objectOf, startLab } from "../../lab/lab.ts";

const main = new URL("fixtures/sender.ts", import.meta.url);
const { fleet, recorder, sql } = await startLab([labWorker("sender", main)], {
  settings: { LOG_QUEUE: "1" },
});
const sender = fleet.agent("sender");

const send = (text, path, config = {}) =>
  sender.send(text, {
    taskPushNotificationConfig: { id: "hook", url: recorder.url + path, ...config },
    ...LATER,
  });
const delivered = (path) => recorder.at(path).filter(({ status }) => status === 200);
const labelOf = ({ body }) =>
  JSON.parse(body).statusUpdate?.status.state.slice(11).toLowerCase() ?? "artifact";
const ended = (path) => expect.poll(() => delivered(path).map(labelOf)).toContain("completed");
const deadLetters = async (key) => {
  const headers = { authorization: `Bearer ${key}` };
  return (await (await fleet.fetch(`${fleet.urlOf("hub")}/agents/sender/dead-letters`, { headers })).json())
    .deadLetters;
};

test("503 then 200: the same event, with its credentials and a valid signature both times", async () => {
  recorder.script("/retried", 503);
  const authentication = { scheme: "Bearer", credentials: "hook-credential" };
  await send("private-text", "/retried", { token: "hook-token", authentication });
  await ended("/retried");
  const requests = recorder.at("/retried");
  expect(requests.map(labelOf)).toEqual(["working", "working", "artifact", "completed"]);
  const ids = requests.map(({ headers }) => headers["webhook-id"]);
  expect([ids[0] === ids[1], new Set(ids).size]).toEqual([true, 3]);

  const secretOf = async (key) => {
    const headers = { authorization: `Bearer ${key}` };
    return (await (await fleet.fetch(`${fleet.urlOf("hub")}/webhook-secret`, { headers })).json()).secret;
  };
  const [own, other] = [await secretOf(fleet.keys.alice), await secretOf(fleet.keys.bob)];
  for (const { headers, body } of requests) {
    expect(headers).toMatchObject({
      authorization: "Bearer hook-credential",
      "x-a2a-notification-token": "hook-token",
      "content-type": "application/a2a+json",
    });
    expect(new Webhook(own).verify(body, headers)).toEqual(JSON.parse(body));
    expect(() => new Webhook(other).verify(body, headers)).toThrow();
  }
  const queued = fleet.logs.filter((line) => line.includes("QUEUE")).join();
  expect(queued).toContain("sender");
  expect(queued).not.toMatch(/private-text|hook-credential|hook-token|retried/);
});

test.each([
  ["a row each", 1],
  ["one row", 1000],
])("events in %s arrive once and in order, and the log is not read again for each", async (_, inRow) => {
  const bytesRead = async () => (await fleet.fetch(`${fleet.urlOf("sender")}/bytes-read`)).json();
  const [path, before] = [`/ordered-${inRow}`, await bytesRead()];
  const task = await send(`reports 300 ${inRow}`, path);
  await ended(path);
  const texts = delivered(path).flatMap(({ body }) => /report [^"]+/.exec(body) ?? []);
  expect(texts).toEqual(Array.from({ length: 300 }, (_, n) => `report ${n} ${"é🙂".repeat(n % 200)}`));
  const read = (await bytesRead()) - before;
  const query = `SELECT sum(length(CAST(text AS BLOB))) bytes FROM log
    WHERE position >> 24 = (SELECT n FROM tasks WHERE id = ?)`;
  const [stored] = await sql("sender", objectOf(task), query, task.id);
  // Reading the log for each claim and confirmation of 20 events would make this about 30.
  expect(read / stored.bytes).toBeGreaterThan(1);
  expect(read / stored.bytes).toBeLessThan(8);
});

test("streamed chunks are coalesced", async () => {
  await send("many", "/chunks");
  await ended("/chunks");
  const updates = delivered("/chunks").flatMap(({ body }) => JSON.parse(body).artifactUpdate ?? []);
  expect(updates.length).toBeLessThan(10);
  expect(updates.flatMap(({ artifact }) => artifact.parts.map((part) => part.text)).join("")).toBe(
    Array.from({ length: 500 }, (_, n) => `${n} `).join(""),
  );
});

test("a 3 MB artifact is delivered, though no Queue message could hold it", async () => {
  await send("é".repeat(1_500_000), "/large");
  await ended("/large");
  expect(JSON.parse(delivered("/large")[1].body).artifactUpdate.artifact.parts[0].text).toHaveLength(
    1_500_000,
  );
});

test("a config set after the end is still told of it, in the version that set it", async () => {
  const { id: taskId } = await sender.send("hello");
  const params = { taskId, pushNotificationConfig: { url: `${recorder.url}/legacy` } };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tasks/pushNotificationConfig/set", params });
  await fleet.fetch("/", { method: "POST", headers: { "content-type": "application/json" }, body });
  await recorder.seen("/legacy");
  expect(JSON.parse(recorder.at("/legacy")[0].body)).toMatchObject({
    kind: "task",
    status: { state: "completed" },
  });
});

test("Retry-After is honoured", async () => {
  recorder.script("/busy", [429, { "retry-after": "3" }]);
  await send("hello", "/busy");
  await ended("/busy");
  const [first, second] = recorder.at("/busy");
  expect(second.at - first.at).toBeGreaterThanOrEqual(2990);
});

test("webhooks that hang delay no other", async () => {
  recorder.on("/hangs", () => HANG);
  for (let n = 0; n < 12; n++) await send("hello", "/hangs");
  await send("hello", "/alive");
  await ended("/alive");
  expect(recorder.at("/hangs").filter(({ aborted }) => aborted)).toEqual([]);
});

test("deleting the config stops delivery", async () => {
  recorder.on("/deleted", () => [503, { "retry-after": "2" }]);
  const task = await send("ask", "/deleted");
  await recorder.seen("/deleted");
  await sender.call("DeleteTaskPushNotificationConfig", { taskId: task.id, id: "hook" });
  const before = recorder.at("/deleted").length;
  await sender.answer(await sender.wait(task), "yes");
  await sleep(3000);
  expect(recorder.at("/deleted")).toHaveLength(before);
});

test("after a day of failures it is a dead letter, which its owner can replay", async () => {
  recorder.on("/dead", () => 500);
  const task = await send("hello", "/dead");
  const age = "UPDATE outbox SET since = since - 86400000 WHERE task = ? AND since IS NOT NULL RETURNING 1";
  await expect.poll(() => sql("sender", objectOf(task), age, task.id)).toHaveLength(1);
  await expect
    .poll(async () => (await deadLetters(fleet.keys.alice)).filter(({ nextAttemptAt }) => !nextAttemptAt))
    .toMatchObject([{ taskId: task.id, configId: "hook", lastError: "The webhook answered 500." }]);
  expect(await deadLetters(fleet.keys.bob)).toEqual([]);

  recorder.on("/dead", () => "ok");
  const replay = (key) =>
    fleet.fetch(`/dead-letters/${task.id}/hook/replay`, {
      method: "POST",
      headers: { authorization: `Bearer ${key}` },
    });
  expect([(await replay(fleet.keys.bob)).status, (await replay(fleet.keys.alice)).status]).toEqual([
    404, 200,
  ]);
  await ended("/dead");
  expect(delivered("/dead").map(labelOf)).toEqual(["working", "artifact", "completed"]);
  await expect.poll(() => deadLetters(fleet.keys.alice)).toEqual([]);
});

test("what the Queue dropped is sent again after a restart, with no request", async () => {
  await fleet.restart({ settings: { QUEUE_FAULTS: "1" } });
  await send("hello", "/dropped");
  await fleet.restart({ settings: { QUEUE_FAULTS: undefined } });
  expect(recorder.at("/dropped")).toEqual([]);
  await ended("/dropped");
});
