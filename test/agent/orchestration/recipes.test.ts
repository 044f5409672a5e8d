// Runs the code blocks of docs/recipes.md as they stand, against agents that answer as each test says.
import { readFileSync } from "node:fs";
import { dataOf, scriptedModel, textOf } from "flotilla/testing";
import { afterAll, describe, expect, test } from "vitest";
import { actor, BOARD, HUB, inTurn, ON_BOARD, questionOf, skill, useStage } from "./stage.ts";

const helpers = ["writer", "editor", "reviewer", "coder", "billing"];
const alsoBound = { publisher: ["press", "digest"], helpline: ["triage"] };
const recipes = [...readFileSync("docs/recipes.md", "utf8").matchAll(/```ts\n(.*?)```/gs)].map(
  ([, source]) => {
    const name = /name: "(.*?)"/.exec(source)[1];
    return { name, source, agents: [...helpers, ...(alsoBound[name] ?? [])], bindings: ON_BOARD };
  },
);
const stage = useStage({
  workers: [
    HUB,
    BOARD,
    ...helpers.map((name) => actor(name, { skills: [skill(name, `Works as ${name}.`, name)] })),
    ...recipes,
  ],
});
const ask = async (name, text) => textOf(await stage.send(text, name));
const askData = async (name, text) => dataOf(await stage.send(text, name));

describe("with no model", () => {
  test("routing", async () => {
    expect(await ask("switchboard", "My invoice")).toBe("billing(My invoice)");
    expect(await ask("switchboard", "Hello")).toBe("writer(Hello)");
  });

  test("only an agent that imports a model bundles one", () => {
    const bundling = Object.entries(stage.fleet.bundles).filter(([, code]) =>
      code.includes("AI_APICallError"),
    );
    expect(bundling.map(([name]) => name)).toEqual(["switchboard", "adviser", "planner"]);
  });

  test("pipeline", async () => {
    expect(await ask("press", "tides")).toBe("editor(Shorten this: writer(tides))");
  });

  test("parallel, then merge", async () => {
    stage.cues.writer = ({ text }) => (text === "b" ? { fail: "blocked" } : undefined);
    expect(await ask("digest", "a\nb\n\nc")).toBe(
      "editor(Merge these sections.\nwriter(a)\nwriter(c)\nMissing: b)",
    );
  });

  test("parallel, then judge", async () => {
    stage.cues.reviewer = () => "Candidate 2\nIt is shorter.";
    expect(await ask("contest", "q")).toBe("editor(q)");
  });

  test("hierarchy", async () => {
    expect(await ask("publisher", "lead\nnews")).toMatch(/writer\(lead\).*writer\(news\)/s);
    expect(stage.requests.find(({ text }) => text === "news").chain).toEqual(["publisher", "digest"]);
  });

  test("plan", async () => {
    const { verdict } = await askData("planner", "tea");
    expect(verdict).toBe("editor(Weigh these.\nwriter(Argue for: tea)\nwriter(Argue against: tea))");
  });

  test("review loop", async () => {
    stage.cues = { coder: inTurn("// TODO", "export const a = 1;", "test(a)"), reviewer: () => "approved" };
    expect(await askData("studio", "a")).toMatchObject({ code: "export const a = 1;", tests: "test(a)" });
    expect(stage.heard("coder")[1]).toContain("- Finish every TODO.\n- Export the entry point.");
    expect(stage.heard("reviewer")).toHaveLength(1);
  });

  test("debate", async () => {
    stage.cues = { writer: () => "Long", editor: () => "Short", reviewer: () => "2" };
    expect(await ask("panel", "How long?")).toBe("Short");
    expect(stage.heard("writer")).toHaveLength(3);
  });

  test("vote", async () => {
    stage.cues = { coder: () => "release", editor: () => "hold", reviewer: () => "Not sure." };
    const paused = await stage.send("Ready?", "committee");
    expect(questionOf(paused).text).toContain('With no answer, it is "hold"');
    const ended = await stage.answer(paused, "release", "committee");
    expect(dataOf(ended)).toEqual({ winner: "release", tally: { release: 1, hold: 1 } });
  });

  test("handoff", async () => {
    stage.cues.billing = () => "A software fault.";
    expect(await ask("helpline", "Charged twice")).toBe(
      "coder(Charged twice\nHanded over by triage.\nIt is about money.\nHanded over by billing.\nA software fault.)",
    );
  });

  test("events and cron", async () => {
    await stage.fleet.cron("stock", "0 6 * * *");
    const asking = async () => (await stage.fleet.agent("buyer").call("ListTasks")).tasks.find(questionOf);
    await expect.poll(asking).toBeDefined();
    expect(textOf(await stage.answer(await asking(), "approve", "buyer"))).toBe("billing(Order paper.)");
  });

  test("blackboard and locks", async () => {
    const summaries = await Promise.all(["n1", "n2", "n3"].map((note) => ask("minutes", note)));
    for (const summary of summaries) expect(summary).toMatch(/^editor\(Summarise/);
    expect(stage.heard("editor").at(-1).match(/n\d/g).sort()).toEqual(["n1", "n2", "n3"]);
  });

  test("escalation", async () => {
    const paused = await stage.send("order 7", "dispatch");
    expect(textOf(await stage.answer(paused, "refund", "dispatch"))).toBe("billing(refund order 7)");
  });
});

describe("with a model", async () => {
  const model = await scriptedModel();
  afterAll(() => model.close());
  const steps = (...list) => ({
    json: { steps: list.map(([id, agent, ...needs]) => ({ id, agent, input: id, needs, risky: false })) },
  });

  test("routing asks it only if no rule matches", async () => {
    await stage.fleet.restart({ settings: model.vars });
    model.script({ json: { agents: ["coder"] } });
    expect(await ask("switchboard", "refund")).toBe("billing(refund)");
    expect(model.requests).toEqual([]);
    expect(await ask("switchboard", "It crashes")).toBe("coder(It crashes)");
  });

  test("grading", async () => {
    stage.cues.reviewer = () => "approved";
    model.script("At nine.", "Sign it.");
    expect(await ask("adviser", "Opening hours?")).toBe("At nine.");
    expect(stage.heard("reviewer")).toEqual([]);
    expect(await ask("adviser", "This contract?")).toBe("Sign it.");
    expect(stage.heard("reviewer")).toHaveLength(1);
    expect(model.requests.slice(-2).map(({ body }) => body.model)).toEqual(["small", "large"]);
  });

  test("its plan is checked, repaired and revised", async () => {
    stage.cues.coder = () => ({ fail: "no compiler" });
    model.script(
      steps(["a", "writer", "b"], ["b", "coder", "a"]),
      steps(["a", "writer"], ["b", "coder", "a"]),
      steps(["c", "editor", "a"]),
    );
    expect(await askData("planner", "tea")).toEqual({ a: "writer(a)", c: "editor(c\nwriter(a))" });
    const [repair, revision] = model.requests.slice(-2).map(({ messages }) => messages.at(-1).text);
    expect(repair).toContain("a → b → a");
    expect(revision).toContain("no compiler");
  });
});
