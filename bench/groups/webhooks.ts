import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { StreamResponse } from "flotilla";
import { COMPLETED } from "../a2a.ts";
import { at, client, startProbe } from "../fleets.ts";
import { http } from "../http.ts";
import { percentile, repeat } from "../measure.ts";
import { type Group, goals } from "../results.ts";

export const webhooks: Group = async function* ({ size }) {
  const completedAt = new Map<string, number>();
  let received = 0;
  await using receiver = createServer(async (request, response) => {
    const { statusUpdate, task } = (await json(request)) as StreamResponse;
    const id = statusUpdate?.taskId ?? task?.id ?? "";
    const isFinal = (statusUpdate ?? task)?.status.state === COMPLETED;
    if (isFinal && !completedAt.has(id)) completedAt.set(id, performance.now());
    received++;
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`;
  await using fleet = await startProbe([{ name: "reporter", main: at("workers/reporter.ts") }]);
  const probe = client(fleet, "probe");

  /** The time from each send to the arrival of its last event. One that does not arrive in a minute is missing. */
  async function deliver(count: number, clients: number): Promise<number[]> {
    const sentAt = new Map<string, number>();
    await repeat(count, clients, async () => {
      const now = performance.now();
      const task = await probe.start("hello", {
        returnImmediately: true,
        taskPushNotificationConfig: { url },
      });
      sentAt.set(task.id, now);
    });
    const giveUpAt = Date.now() + 60_000;
    while (Date.now() < giveUpAt && !sentAt.keys().every((id) => completedAt.has(id))) await sleep(5);
    return [...sentAt].flatMap(([id, at]) => (completedAt.has(id) ? Number(completedAt.get(id)) - at : []));
  }

  await deliver(size(100, 16), 8);
  const count = size(1000, 50);
  const burst = await deliver(count, 32);
  yield {
    name: `Webhooks that arrived, of ${count} from 32 clients`,
    value: burst.length,
    unit: "",
    goal: goals.atLeast(count),
  };
  yield { name: "Send to last event in that burst, p50", value: percentile(burst, 0.5), unit: "ms" };
  yield { name: "Send to last event in that burst, p99", value: percentile(burst, 0.99), unit: "ms" };

  const single: number[] = [];
  await repeat(size(30, 3), 1, async () => single.push(...(await deliver(1, 1))));
  yield { name: "Send to last event, one at a time, p50", value: percentile(single, 0.5), unit: "ms" };

  const reporter = client(fleet, "reporter");
  const bytesRead = async () => Number((await http(`${reporter.url}/bytes-read`, {})).text);
  async function kilobytesReadFor(reports: number): Promise<number> {
    const [bytesBefore, receivedBefore] = [await bytesRead(), received];
    const task = await reporter.start(String(reports), { taskPushNotificationConfig: { url } });
    for (const giveUpAt = Date.now() + 60_000; Date.now() < giveUpAt && !completedAt.has(task.id); )
      await sleep(5);
    // With the two changes of state and the answer.
    assert.equal(received - receivedBefore, reports + 3, "Each event must arrive once.");
    // The index reads the log too, a second after the task's end.
    await sleep(size(1500, 0));
    return ((await bytesRead()) - bytesBefore) / 1000;
  }
  const reports = size(200, 20);
  const few = await kilobytesReadFor(reports);
  yield {
    name: `Read for a webhook's ${10 * reports} progress events`,
    value: await kilobytesReadFor(10 * reports),
    unit: "KB",
    beside: [`${reports} events`, few],
    goal: goals.ratioAtMost(12),
  };
};
