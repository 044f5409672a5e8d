import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { scriptedModel, startFleet, textOf } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { stateOf } from "../../lab/lab.ts";

const stored = join(import.meta.dirname, "formats/1/parked");
const tasks = JSON.parse(readFileSync(join(stored, "tasks.json"), "utf8"));
const persistTo = mkdtempSync(join(tmpdir(), "flotilla-parked-"));
cpSync(stored, join(persistTo, "v3/do"), { recursive: true });

const main = new URL("fixtures/parked.ts", import.meta.url);
const model = await scriptedModel();
const fleet = await startFleet({
  workers: [
    { name: "front", main, agents: ["back"], vars: { NAME: "front" } },
    { name: "back", main, vars: { NAME: "back" } },
    { kind: "hub", main: new URL("fixtures/hub.ts", import.meta.url) },
  ],
  // They were stored under a budget of 20 steps.
  settings: { ...model.vars, STEPS: "25" },
  persistTo,
});
afterAll(async () => {
  await Promise.all([fleet.stop(), model.close()]);
  rmSync(persistTo, { recursive: true });
});
const front = fleet.agent("front");
const ended = (task) => front.wait(task, (current) => stateOf(current) === "completed");

test("format 1: a sleep, a child's question and a second approval all go on", async () => {
  expect(textOf(await ended(tasks.nap))).toBe("woke");
  expect(textOf(await front.answer(await front.get(tasks.relay), "teal"))).toBe("teal");
  expect(textOf(await front.answer(await front.get(tasks.twice), "deny"))).toBe("true,false");
});

test("format 1: a task that had been given more budget keeps it, and is woken when a deploy raises it", async () => {
  expect(textOf(await ended(tasks.steps))).toBe("worked");
});

test("format 1: a model loop goes on from its approval, and its conversation keeps its files", async () => {
  model.script("Done.", "Bye.");
  expect(textOf(await front.answer(await front.get(tasks.loop), "approve"))).toBe("Done.");
  await front.send("chat thanks", { contextId: tasks.loop.contextId });
  const [{ messages, body }] = model.requests.slice(-1);
  expect(messages.map(({ text }) => text)).toEqual([
    "chat what is this?",
    "It is a cat.",
    "chat refund it",
    "",
    "refunded 7",
    "Done.",
    "chat thanks",
  ]);
  expect(JSON.stringify(body)).toContain("data:image/png;base64,Y2F0");
});

test("format 1: erasing reaches the task that an event started", async () => {
  const heard = async () =>
    (await fleet.agent("back").call("ListTasks")).tasks.filter(
      (task) => task.metadata.flotilla.title === "heard",
    );
  expect(await heard()).toHaveLength(1);
  await fleet.fetch(`/contexts/${tasks.announce.contextId}`, { method: "DELETE" });
  await expect.poll(heard).toEqual([]);
});
