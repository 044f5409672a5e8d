import { dataOf, textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import { failureOf, labWorker, startLab, stateOf } from "../../lab/lab.ts";

const main = new URL("fixtures/task.ts", import.meta.url);
const { fleet } = await startLab([labWorker("solo", main), labWorker("typed", main)]);
const solo = fleet.agent("solo");

describe("what run reads and gives", () => {
  test("reads text, data and files", async () => {
    const task = await solo.send([
      { text: "read" },
      { data: { a: 1 } },
      { raw: btoa("inline"), filename: "a.txt", mediaType: "text/plain" },
      { url: "https://example.com/b.png", mediaType: "image/png" },
    ]);
    expect(dataOf(task)).toEqual({
      text: "read",
      data: { a: 1 },
      caller: "alice",
      files: [
        ["a.txt", "text/plain", "inline"],
        [null, "image/png", "https://example.com/b.png"],
      ],
    });
  });

  test("streams progress and artifacts in order", async () => {
    const events = await Array.fromAsync(solo.stream("outputs"));
    expect(events.map((event) => Object.keys(event)[0])).toEqual([
      "task",
      "statusUpdate",
      "statusUpdate",
      "artifactUpdate",
      "artifactUpdate",
      "statusUpdate",
    ]);
    expect(textOf(events[2].statusUpdate.status.message)).toBe("one");
    expect((await solo.get(events[0].task)).artifacts).toMatchObject([
      { name: "notes", parts: [{ text: "# Notes", mediaType: "text/markdown" }] },
      { parts: [{ text: "see" }, { raw: "w6k=", filename: "a.txt" }, { data: { n: 1 } }] },
    ]);
  });

  test("a plain message is the whole answer, streamed or not", async () => {
    expect(await solo.sendMessage("plain")).toMatchObject({ message: { parts: [{ text: "hello" }] } });
    expect(await Array.fromAsync(solo.stream("plain"))).toMatchObject([{ message: { role: "ROLE_AGENT" } }]);
  });

  test("a rejection cannot be caught", async () => {
    const task = await solo.send("refuse");
    expect([stateOf(task), failureOf(task).message, task.artifacts]).toEqual([
      "rejected",
      "Not mine.",
      undefined,
    ]);
  });

  test("a throw fails the task with its message and no stack", async () => {
    const task = await solo.send("crash");
    expect([stateOf(task), failureOf(task).code, failureOf(task).message]).toEqual([
      "failed",
      "agent_error",
      "boom",
    ]);
    expect(JSON.stringify(task)).not.toMatch(/\.(ts|js):\d+/);
  });

  test("returning nothing completes with no artifact", async () => {
    const task = await solo.send("nothing");
    expect([stateOf(task), task.artifacts]).toEqual(["completed", undefined]);
  });

  test("the conversation holds earlier turns of this context only", async () => {
    const { contextId } = await solo.send("one");
    await solo.send("elsewhere");
    await solo.sendMessage("plain", { contextId });
    expect(dataOf(await solo.send("history", { contextId })).turns).toEqual([
      "user:one",
      "agent:heard one",
      "user:plain",
      "agent:hello",
    ]);
  });

  test("references give the caller's own tasks only", async () => {
    const own = await solo.send("x");
    const other = await fleet.agent("solo", { key: fleet.keys.bob }).send("x");
    expect(textOf(await solo.send("refer", { referenceTaskIds: [other.id, own.id, "none"] }))).toBe(own.id);
  });
});

describe("schemas", () => {
  const typed = fleet.agent("typed");

  test.each([[{ n: 2 }], ['{"n": 2}']])("%j fits", async (input) => {
    expect(dataOf(await typed.send(input))).toEqual({ double: 4 });
  });

  test("input that does not fit is refused by field, and nothing is stored", async () => {
    const bob = fleet.agent("typed", { key: fleet.keys.bob });
    await expect(bob.send({ n: "2" })).rejects.toMatchObject({
      code: -32602,
      message: expect.stringMatching(/n: .*number/),
    });
    expect((await bob.call("ListTasks")).totalSize).toBe(0);
  });

  test("output that does not fit fails the task", async () => {
    expect(failureOf(await typed.send({ n: 6 }))).toMatchObject({ code: "invalid_output" });
  });
});

test("a task fails at its deadline, also while it waits", async () => {
  const task = await solo.send("weeks", { metadata: { flotilla: { deadline: Date.now() + 500 } } });
  expect(failureOf(task).code).toBe("deadline_exceeded");
});
