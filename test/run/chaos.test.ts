// CHAOS_ROUNDS=10 npx vitest run test/run/chaos.test.ts runs the longer form; CHAOS_SEED picks another run.
import { setTimeout as sleep } from "node:timers/promises";
import { textOf } from "flotilla/testing";
import pLimit from "p-limit";
import { expect, test } from "vitest";
import { LATER, labAgent, startLab, stateOf } from "../lab/lab.ts";
import { seeded } from "../lab/production.ts";

const ROUNDS = Number(process.env.CHAOS_ROUNDS ?? 1);
const SEED = Number(process.env.CHAOS_SEED ?? 2027);
const [TASKS, KILLS] = [1000 * ROUNDS, 20 * ROUNDS];
const random = seeded(SEED);
const pick = (items) => items[Math.floor(random() * items.length)];

// A step's post shows that the step before it had finished, so a post that goes backwards is a repeat.
const scripts = `{
  async steps(task, name) {
    for (const n of [0, 1, 2]) await task.step("post", (step) => hit(step, "/step/" + name + "/" + n));
    return name;
  },
  async nap(task, name) {
    await task.step("post", (step) => hit(step, "/step/" + name + "/0"));
    await task.sleep(3500);
    await task.step("post", (step) => hit(step, "/step/" + name + "/1"));
    return name;
  },
  async ask(task, name) {
    await task.step("post", (step) => hit(step, "/step/" + name + "/0"));
    const answer = await task.ask("Name?");
    await task.step("post", (step) => hit(step, "/step/" + name + "/1"));
    return answer;
  },
  async stream(task, name) {
    await task.stream((async function* () { for (const letter of name) yield await scheduler.wait(30).then(() => letter); })());
  },
  relay: (task, script, name) => task.delegate("child", script + " " + name),
  fan: async (task, script, name) =>
    (await Promise.all(["", "x"].map((twin) => task.delegate("child", script + " " + name + twin))))[0],
}`;
const KINDS = [
  "steps",
  "nap",
  "ask",
  "stream",
  "relay steps",
  "relay nap",
  "relay ask",
  "relay stream",
  "fan steps",
];

const { fleet, recorder, abort } = await startLab(
  [labAgent("parent", scripts, { agents: ["child"] }), labAgent("child", scripts)],
  { settings: { QUEUE_FAULTS: "0.2", SEED: String(SEED) } },
);
const parent = fleet.agent("parent");

/** As a client would: the same request again until it is acknowledged. */
async function persistently(call) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (attempt > 600 || (error.code < 0 && error.code !== -32603)) throw error;
      await sleep(200);
    }
  }
}

test(
  `${TASKS} tasks survive ${KILLS} kills, evictions, a faulty Queue and flaky webhooks`,
  async () => {
    const limit = pLimit(16);
    const plan = Array.from({ length: TASKS }, (_, n) => ({ name: `n${n}`, kind: pick(KINDS) }));
    const faults = Array.from({ length: KILLS }, () => ({
      pauseMs: random() * 500,
      victims: [0, 1].map(() => [pick(["parent", "child"]), `alice/${Math.floor(random() * 8)}`]),
    }));
    const told = new Map();
    const answering = new Map();
    recorder.on("*", async ({ path, body }) => {
      if (path.startsWith("/step/")) return sleep(random() * 40);
      if (random() < 0.1) return 503;
      const name = path.slice("/hook/".length);
      const { taskId, status } = JSON.parse(body).statusUpdate ?? {};
      if (/COMPLETED|FAILED/.test(status?.state)) told.set(name, taskId);
      // Questions are learned of through the webhook alone, so a lost notification would leave a task stuck.
      if (status?.state === "TASK_STATE_INPUT_REQUIRED" && !answering.has(name)) {
        const options = { messageId: `answer-${name}`, ...LATER };
        answering.set(
          name,
          limit(() => persistently(() => parent.answer({ id: taskId }, name, options))),
        );
      }
    });

    const accepted = [];
    for (const [round, { pauseMs, victims }] of faults.entries()) {
      for (const { name, kind } of plan.slice((round * TASKS) / KILLS, ((round + 1) * TASKS) / KILLS)) {
        const options = {
          messageId: name,
          taskPushNotificationConfig: { url: `${recorder.url}/hook/${name}` },
          ...LATER,
        };
        accepted.push(limit(() => persistently(() => parent.send(`${kind} ${name}`, options))));
      }
      await accepted.at(-25);
      for (const victim of victims) await abort(...victim);
      await sleep(pauseMs);
      await fleet.restart();
    }
    const tasks = await Promise.all(accepted);

    const untold = () => plan.filter(({ name }) => !told.has(name));
    await expect.poll(untold, { timeout: 240_000 * ROUNDS, interval: 500 }).toEqual([]);
    await Promise.all(answering.values());
    const ended = await Promise.all(tasks.map((task) => limit(() => parent.get(task))));
    expect(ended.map((task) => [stateOf(task), textOf(task), task.id])).toEqual(
      plan.map(({ name }) => ["completed", name, told.get(name)]),
    );

    const children = plan.reduce((sum, { kind }) => sum + ({ relay: 1, fan: 2 }[kind.split(" ")[0]] ?? 0), 0);
    const total = async (agent) => (await fleet.agent(agent).call("ListTasks", { pageSize: 1 })).totalSize;
    expect([await total("parent"), await total("child")]).toEqual([TASKS, children]);

    const furthest = new Map();
    const keys = new Map();
    const repeated = recorder.requests.filter(({ path, headers }) => {
      const [, kind, name, step] = path.split("/");
      if (kind !== "step") return false;
      keys.set(path, keys.get(path) ?? headers["idempotency-key"]);
      furthest.set(name, Math.max(furthest.get(name) ?? 0, Number(step)));
      return Number(step) < furthest.get(name) || keys.get(path) !== headers["idempotency-key"];
    });
    expect(repeated).toEqual([]);
    // Otherwise the kills hit nothing, and the run proves nothing.
    expect(recorder.requests.filter(({ path }) => path.startsWith("/step/")).length).toBeGreaterThan(
      keys.size,
    );
  },
  420_000 * ROUNDS,
);
