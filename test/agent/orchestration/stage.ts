import { fileURLToPath } from "node:url";
import { dataOf, startFleet, textOf } from "flotilla/testing";
import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import { sibling } from "../../../src/base/fleet/bindings.ts";
import { labWorker } from "../../lab/lab.ts";

const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url).href);

export const BOARD = { config: fixture("board/wrangler.toml") };
export const ON_BOARD = { serviceBindings: { BOARD: { name: "flotilla-board", entrypoint: "Fleet" } } };
export const HUB = {
  kind: "hub",
  main: fixture("hub.ts"),
};

/** A Worker that runs `fixtures/agent.ts`. With `remote`, it has the remote agent `far` as a delegate. */
export function actor(name, { agents, bindings, remote, ...options } = {}) {
  return labWorker(name, fixture(remote ? "remote-actor.ts" : "actor.ts"), { agents, bindings, options });
}

export const skill = (id, description, ...tags) => ({ id, name: id, description, tags });
export const call = (name, ...args) => ({ do: "call", name, args });
export const mark = (text) => ({ do: "mark", text });
export const failureOf = (task) => task.status.message?.metadata?.flotilla?.failure;
export const questionOf = (task) => task.status.message?.metadata?.flotilla?.question;

export function resultOf(task) {
  expect(task.status.state, textOf(task)).toBe("TASK_STATE_COMPLETED");
  return dataOf(task).result;
}

/** One fleet for a test file, and what its actors have been asked in the present test. */
export function useStage(options) {
  const stage = {
    fleet: undefined,
    requests: [],
    /** By actor: gives text, or a cue for `obey`. Without one an actor answers `name(text)`. */
    cues: {},
    heard: (name) => stage.requests.filter((request) => request.name === name).map(({ text }) => text),
    send: (input, name = "boss") => stage.fleet.agent(name).send(input),
    start: (input, name = "boss") => stage.fleet.agent(name).send(input, { returnImmediately: true }),
    wait: (task, name = "boss") => stage.fleet.agent(name).wait(task),
    answer: (task, input, name = "boss") => stage.fleet.agent(name).answer(task, input),
    run: async (input, name) => resultOf(await stage.send(input, name)),
    fail: async (input, name) => failureOf(await stage.send(input, name)),
    /** Holds back the answers of the named actors, each until `open` is called with its request's text. */
    gate(...names) {
      const gates = new Map();
      const gateOf = (text) => gates.get(text) ?? gates.set(text, Promise.withResolvers()).get(text);
      for (const name of names) {
        stage.cues[name] = ({ text }) => gateOf(text).promise.then((cue) => cue ?? `${name}(${text})`);
      }
      return (text, cue) => gateOf(text).resolve(cue);
    },
    /** An agent as the hub sees it, for one caller. */
    inside: async (name, id = "alice") => sibling(await stage.fleet.env("hub"), name, { caller: { id } }),
    /** Starts a task, and resolves once one of its steps has had to wait. */
    async queue(input, name = "boss") {
      const task = await stage.start(input, name);
      const agent = await stage.inside(name);
      const steps = async () => (await agent.call("GetSpans", { ids: [task.id] })).spans;
      const inLine = ({ kind, status }) => kind === "step" && status === "waiting";
      await expect.poll(async () => (await steps()).some(inLine)).toBe(true);
      return task;
    },
    async until(name, texts) {
      await expect.poll(() => stage.heard(name)).toEqual(texts);
    },
  };
  async function outbound(request) {
    if (new URL(request.url).host !== "cue.test") return fetch(request);
    const asked = await request.json();
    stage.requests.push(asked);
    const cue = (await stage.cues[asked.name]?.(asked)) ?? `${asked.name}(${asked.text})`;
    return Response.json(typeof cue === "string" ? { answer: cue } : cue);
  }
  beforeAll(async () => {
    stage.fleet = await startFleet({
      outbound,
      ...options,
    });
  });
  beforeEach(() => {
    stage.requests = [];
    stage.cues = {};
  });
  afterAll(() => stage.fleet?.stop());
  return stage;
}

/** Answers with each cue in turn, and with the last from then on. */
export function inTurn(...cues) {
  return () => (cues.length > 1 ? cues.shift() : cues[0]);
}
