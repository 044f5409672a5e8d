import { startFleet, textOf } from "flotilla/testing";
import { afterAll, describe, expect, test } from "vitest";
import { shardOfTask } from "../../../src/kernel/tasks/ids.ts";
import { agent, counted, message, streamedText } from "./support.ts";

const fleet = await startFleet({ workers: [agent("echo"), { kind: "hub" }] });
afterAll(() => fleet.stop());

const echo = fleet.agent();
const lastState = (events) => (events.at(-1).statusUpdate ?? events.at(-1).task).status.state;

function openStream(text, base = fleet.url) {
  return fleet.fetch(`${base}/message:stream`, {
    method: "POST",
    headers: { "a2a-version": "1.0", "content-type": "application/a2a+json" },
    body: JSON.stringify({ message: message(text, { contextId: text }) }),
  });
}

describe.concurrent("streams", () => {
  test("an idle stream gets keep-alives, through the hub too", async () => {
    const response = await openStream("sleep 600000", `${fleet.urlOf("hub")}/agents/echo`);
    let seen = "";
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      seen += text;
      if (seen.includes(": keep-alive")) break;
    }
    expect(seen).toMatch(/^data: \{"task".*\n\n: keep-alive\n\n/s);
  });

  test("work goes on when a stream is dropped, and a subscriber gets a snapshot and the rest", async () => {
    const dropped = echo.stream("stream 100 30");
    const { task } = (await dropped.next()).value;
    await dropped.return();
    const events = await Array.fromAsync(echo.subscribe(task));
    expect(events[0].task.id).toBe(task.id);
    expect([streamedText(events), lastState(events)]).toEqual([counted(100), "TASK_STATE_COMPLETED"]);
  });

  test("subscribers who join at any time miss nothing and see the same events", async () => {
    const subscribers = [];
    const first = [];
    for await (const event of echo.stream("stream 150 30")) {
      first.push(event);
      if (first.length <= 24 && first.length % 2)
        subscribers.push(Array.fromAsync(echo.subscribe(first[0].task)));
    }
    expect(subscribers).toHaveLength(12);
    for (const [snapshot, ...updates] of await Promise.all(subscribers)) {
      expect(streamedText([snapshot, ...updates])).toBe(counted(150));
      expect(updates).toEqual(first.slice(-updates.length));
    }
  });

  test("a reader that stops reading holds up nothing, and is given the artifact whole in place of a backlog", async () => {
    const text = "stream 120 10 200000";
    const response = await openStream(text);
    const { tasks } = await echo.call("ListTasks", { contextId: text });
    const whole = textOf(await echo.wait(tasks[0]));
    expect(whole).toHaveLength(24_000_000);

    const lines = (await response.text()).split("\n").filter((line) => line.startsWith("data: "));
    const events = lines.map((line) => JSON.parse(line.slice("data: ".length)));
    const [replacement, status] = events.slice(-2);
    expect(events.length).toBeLessThan(120);
    expect(replacement.artifactUpdate.append).toBeUndefined();
    expect(streamedText([replacement]) === whole).toBe(true);
    expect(lastState([status])).toBe("TASK_STATE_COMPLETED");
  });
});

test("a stream that a restart cuts says so, and the task goes on", async () => {
  const events = echo.stream("stream 100 30");
  const { task } = (await events.next()).value;
  const shard = (await fleet.env("echo")).TASKS.getByName(`alice/${shardOfTask(task.id)}`);
  await expect(async () => shard.crash()).rejects.toThrow();
  await expect(Array.fromAsync(events).then(lastState)).rejects.toThrow(/Subscribe/);
  expect(textOf(await echo.wait(task))).toBe(counted(100));
});
