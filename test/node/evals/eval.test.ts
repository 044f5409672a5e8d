import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scriptedModel, startFleet } from "flotilla/testing";
import { afterAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { poll } from "../../lab/lab.ts";
import { Project, SMALL_HUB } from "../../support/project.ts";

const fixture = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8");
const [project, model] = await Promise.all([Project.init(), scriptedModel()]);
let coinTosses = [];
model.respond(({ system, messages }) => {
  const { role, text } = messages.at(-1);
  if (text.includes("criterion: Is beyond the judge")) return { status: 400, message: "Out of credit." };
  if (system.startsWith("You judge")) {
    const pass = !text.includes("criterion: Apologises");
    return `<think>Hm.</think>${JSON.stringify({ reason: pass ? "It does." : "No apology.", pass })}`;
  }
  if (text === "Toss") return coinTosses.shift();
  const input = { order: "A1", email: "jo@example.com" };
  return role === "tool" ? "It has shipped." : { toolCalls: [{ name: "lookup", input }] };
});

const config = project.read("workers/hello/wrangler.toml");
const binding = '\n[[services]]\nbinding = "AGENT_TILL"\nservice = "acme-till"\nentrypoint = "Fleet"\n';
project.write("workers/till/wrangler.toml", config.replace("acme-hello", "acme-till"));
project.write("workers/till/index.ts", fixture("till.ts"));
project.write("workers/hello/index.ts", fixture("hello.ts"));
project.write("workers/hello/.dev.vars", "GREETING=friend");
project.write("workers/hello/wrangler.toml", `${config}${binding}\n[[d1_databases]]\nbinding = "MEMORY"\n`);
project.edit("wrangler.toml", (text) => text + binding);
project.write("workers/hub/index.ts", SMALL_HUB);
project.write("evals/desk.eval.ts", fixture("desk.eval.ts"));
const vars = { ...model.vars, PRICES: "scripted=1000/2000" };
project.write(
  ".dev.vars",
  Object.entries(vars).reduce((text, [name, value]) => `${text}${name}=${value}\n`, ""),
);

const fleet = await startFleet({
  workers: [".", "workers/hello", "workers/till"].map((folder) =>
    join(project.root, folder, "wrangler.toml"),
  ),
  settings: {
    ...vars,
    API_KEYS: "ci:ci-key,staff:staff-key,jo:jo-key",
    ROLES: "ci:backend+operator,staff:operator+finance",
    TRACE_PERSONAL_DATA: "true",
  },
});
afterAll(async () => {
  await Promise.all([fleet.stop(), model.close()]);
  project.remove();
});
const running = (...args) => project.flotilla("eval", "--url", fleet.url, "--key", "ci-key", ...args);
const casesIn = (file, ...cases) => {
  project.write(file, JSON.stringify({ agent: "hello", cases }));
  return file;
};

describe.concurrent("flotilla eval", { timeout: 180_000 }, () => {
  test("starts a new project's fleet, plays its cases and scores them in every way", async () => {
    const { code, output } = await project.flotilla("eval", "--save", "runs/first.json");
    expect(output).toContain("[13/13]");
    const { cases } = JSON.parse(project.read("runs/first.json"));
    const named = (name) => cases.find((each) => each.name === name);
    const faultsOf = (name) => named(name).trials.flatMap(({ faults }) => faults);

    expect(cases.filter(({ name }) => name.startsWith("good")).flatMap(({ name }) => faultsOf(name))).toEqual(
      [],
    );
    expect(faultsOf("bad: everything")).toEqual([
      "The task is completed, not rejected.",
      'The answer is not "Lost.".',
      'The answer lacks "lost".',
      "The answer has /shipped/.",
      'The answer\'s data lacks {"lost":true}.',
      "The tool refund was not called.",
      'The tool lookup was not called with {"order":"B2"}, but with {"order":"A1","email":"jo@example.com"}.',
      "The agent till was not called.",
      "The tool lookup was called.",
      expect.stringMatching(/^It spent \d+ tokens, over 1\./),
      expect.stringMatching(/^It took .*, over 1 ms\./),
      expect.stringMatching(/^It cost 0\.\d+, over 0\./),
      "The check gave null.",
    ]);
    expect(faultsOf("bad: judged")).toEqual(['The judge failed "Apologises": No apology.']);
    expect(faultsOf("bad: never asked")).toEqual(['No question for finance took the answer "approve".']);
    expect(faultsOf("bad: slow")).toEqual([
      "It had not ended after 200 ms.",
      expect.stringContaining("not completed"),
      "The check threw: No answer.",
    ]);
    const [{ tokens, cost }] = named("good: model").trials;
    expect(cost).toBeGreaterThan(tokens / 1000);
    expect(cost).toBeLessThan(tokens / 500);
    expect(output).toContain("9 of 13 runs passed · 4 of 11 cases failing");
    expect(code).toBe(1);
  });

  test("repeats a case, and against a saved run fails only for what is worse", async () => {
    const coin = { name: "coin", input: "Toss", repeat: 4, expect: { contains: "heads" } };
    const file = casesIn("coin.yaml", coin, {
      name: "known to fail",
      input: "quick",
      expect: { equals: "No." },
    });
    const toss = (tosses, ...flags) => {
      coinTosses = tosses;
      return running(file, ...flags);
    };
    const first = await toss(
      ["Heads", "Heads", "Heads, and a good deal more", "Tails"],
      "--save",
      "coin.json",
    );
    expect(first.output).toMatch(/^coin +3\/4 .* \d+ \(\d+ to \d+\) .* failed$/m);
    expect(first.code).toBe(1);

    const worse = await toss(["Heads", "Heads", "Tails", "Tails"], "--baseline", "coin.json");
    expect([worse.code, worse.output]).toEqual([
      1,
      expect.stringMatching(/^coin +2\/4 +3\/4 .* regressed$/m),
    ]);
    expect(worse.output).toMatch(/^known to fail +0\/1 +0\/1 .* tolerated$/m);

    const lenient = ["--baseline", "coin.json", "--tolerance", "0.25", "--max-growth", "0.5"];
    expect((await toss(["Heads", "Heads", "Tails", "Tails"], ...lenient)).code).toBe(0);
    const wordy = await toss(Array(4).fill("Heads ".repeat(50)), ...lenient);
    expect([wordy.code, wordy.output]).toEqual([
      1,
      expect.stringMatching(/tokens rose from .*, cost rose from/),
    ]);
  });

  test("a judge's failure is no verdict, and is not saved as a baseline", async () => {
    const file = casesIn("judge.yaml", {
      name: "a",
      input: "quick",
      expect: { judge: "Is beyond the judge" },
    });
    const { code, output } = await running(file, "--save", "spoilt.json", "--tolerance", "0.9");
    expect([code, output]).toEqual([1, expect.stringContaining("The judge failed: Out of credit.")]);
    expect(() => project.read("spoilt.json")).toThrow();
  });

  test("a real conversation becomes a masked case that passes", async () => {
    const jo = fleet.agent("hello", { key: "jo-key" });
    const { contextId } = await jo.send("Where is A1? I am jo@example.com, card 4111 1111 1111 1111.");
    const asked = await jo.answer(await jo.answer(await jo.send("refund it", { contextId }), "A1"), "broken");
    const staff = (init) =>
      fleet.fetch(`/operator/approvals/${asked.id}`, {
        ...init,
        headers: { authorization: "Bearer staff-key" },
      });
    await poll(async () => (await staff()).status).toBe(200);
    const { question } = await (await staff()).json();
    await staff({
      method: "POST",
      body: JSON.stringify({ question: question.id, answer: "deny", reason: "Too late." }),
    });
    await jo.wait(asked, ({ status }) => status.state === "TASK_STATE_COMPLETED");

    project.write("real.yaml", "# Mine.\ncases: []\n");
    expect((await running("--from", asked.id, "real.yaml")).code).toBe(0);
    expect(project.read("real.yaml")).toMatch(/^# Mine\./);
    expect(parse(project.read("real.yaml")).cases).toEqual([
      {
        name: `refund it (${asked.id.slice(0, 11)})`,
        agent: "hello",
        turns: [
          { input: "Where is A1? I am [email], card [card]." },
          {
            input: "refund it",
            answers: ["A1", "broken", { by: "finance", answer: "deny", reason: "Too late." }],
            expect: { agents: ["till"], equals: "Not refunded: Too late." },
          },
        ],
      },
    ]);
    const { code, output } = await running("real.yaml", "--staff-key", "staff-key");
    expect([code, output]).toEqual([0, expect.stringContaining("1 of 1 run passed")]);
  });

  test.for([
    [{ name: "a", input: "x", expect: { contain: "x" } }, 'case "a": expect has no field contain'],
    [
      { name: "a", input: "x", expect: { notTools: "lokup" } },
      'notTools has "lokup", and there is no such tool',
    ],
    [{ name: "a", input: "x", expect: { tools: [] } }, "expect.tools must not be empty"],
  ])("a case that could never fail is refused: %j", async ([each, message]) => {
    const { code, output } = await running(casesIn(`${Object.keys(each.expect)}.yaml`, each));
    expect([code, output]).toEqual([1, expect.stringContaining(message)]);
  });
});
