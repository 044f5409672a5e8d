import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { StreamResponse } from "flotilla";
import { COMPLETED } from "../a2a.ts";
import { client, startProbe } from "../fleets.ts";
import { percentile, repeat } from "../measure.ts";
import { type Group, goals } from "../results.ts";

export const webhooks: Group = async function* ({ size }) {
  const completedAt = new Map<string, number>();
  await using receiver = createServer(async (request, response) => {
    const { statusUpdate, task } = (await json(request)) as StreamResponse;
    const id = statusUpdate?.taskId ?? task?.id ?? "";
    const isFinal = (statusUpdate ?? task)?.status.state === COMPLETED;
    if (isFinal && !completedAt.has(id)) completedAt.set(id, performance.now());
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`;
  await using fleet = await startProbe();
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
};
