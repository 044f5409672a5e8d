// An object cannot be evicted under an open stream, so these streams are scripted.
import { expect, test } from "vitest";
import { LightStream } from "../../../src/base/core/light-stream.ts";
import { follow } from "../../../src/hub/mcp-gateway/follow.ts";

const artifact = (text) => ({ artifactId: "a", parts: [{ text }] });
const task = (state, text) => ({
  id: "t",
  contextId: "c",
  status: { state: `TASK_STATE_${state}` },
  artifacts: [artifact(text)],
});
const chunk = (text) => ({ artifactUpdate: { artifact: artifact(text), append: true } });
const completed = { statusUpdate: { status: { state: "TASK_STATE_COMPLETED" } } };
const refuse = () => Promise.reject(new Error("refused"));

/** Gives each event, fails at an `Error`, and otherwise stays open. */
function streamOf(...events) {
  const pull = (controller) => {
    const event = events.shift();
    if (event instanceof Error) controller.error(event);
    else if (event) controller.enqueue([JSON.stringify(event)]);
  };
  return new LightStream({ pull });
}

const cutOff = () => streamOf({ task: task("WORKING", "One") }, chunk(" tw"), new Error("restarted"));
const watch = (changes) => ({
  waitMs: 600_000,
  signal: new AbortController().signal,
  onProgress: async () => {},
  ...changes,
});

test("a restart under the stream is followed by a new subscription, and doubles nothing", async () => {
  const reports = [];
  const client = {
    call: refuse,
    stream: async () => streamOf({ task: task("WORKING", "One") }, chunk(" two"), completed),
  };
  const onProgress = async (text) => reports.push(text);
  expect(await follow(client, cutOff(), watch({ onProgress }))).toEqual(task("COMPLETED", "One two"));
  expect(reports).toEqual([" tw", " two"]);
});

test("a task that ended during the restart is read whole", async () => {
  const client = { call: async () => task("COMPLETED", "One two"), stream: refuse };
  expect(await follow(client, cutOff(), watch())).toEqual(task("COMPLETED", "One two"));
});

test("an agent that stays down still leaves the client a task to come back to", async () => {
  expect(await follow({ call: refuse, stream: refuse }, cutOff(), watch())).toEqual(
    task("WORKING", "One tw"),
  );
});

test("a task that began to ask before the subscription is not waited for", async () => {
  const client = { stream: async () => streamOf({ task: task("INPUT_REQUIRED", "") }) };
  expect(await follow(client, task("WORKING", ""), watch())).toEqual(task("INPUT_REQUIRED", ""));
});
